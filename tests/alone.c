/* Linked with the whole of one library, to show that it needs no library but common. */
int main(void)
{
    return 0;
}
