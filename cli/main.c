#include <locale.h>
#include <time.h>

#include "cli/command.h"

int main(int argc, char **argv)
{
    /* For the width of characters and for "?" in globs. Numbers and dates stay in the C locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    tzset();
    return (int)command_main(argc, argv);
}
