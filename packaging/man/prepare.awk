# awk -f prepare.awk CHAPTER FRAME
#
# Prints the Markdown of a man page: FRAME, with CHAPTER in place of the line "@CHAPTER@".
# Tables become definition lists, because their sentences do not fit 80 columns side by side.

function emit(line) {
    chapter = chapter line "\n"
    if (line != "")
        opens_section = 0
}

function without_links(line,    label) {
    while (match(line, /\[[^][]*\]\([^)]*\)/)) {
        label = substr(line, RSTART + 1, RLENGTH)
        sub(/\]\(.*/, "", label)
        line = substr(line, 1, RSTART - 1) label substr(line, RSTART + RLENGTH)
    }
    return line
}

# Fills cells[1..N] and returns N.
function split_row(line, cells,    count, i) {
    gsub(/\\\|/, SUBSEP, line)
    gsub(/^\||\| *$/, "", line)
    count = split(line, cells, "|")
    for (i = 1; i <= count; i++) {
        gsub(/^ +| +$/, "", cells[i])
        gsub(SUBSEP, "|", cells[i])
    }
    return count
}

# A list of keys, or one that opens a section, needs no caption.
function emit_caption(line,    count) {
    count = split_row(line, headings)
    if (headings[1] != "Key" && !opens_section)
        emit("**" headings[1] " / " headings[count] "**\n")
}

# The first cell is the term and the last its text. Those between follow, under their headings.
function emit_row(line,    cells, count, text, i) {
    count = split_row(line, cells)
    text = cells[count]
    for (i = 2; i < count; i++)
        if (cells[i] != "")
            text = text (text ~ /\.$/ ? " " : ". ") headings[i] ": " cells[i] "."
    emit(cells[1] "\n: " text "\n")
}

# A man page's sections are in capitals. A heading that is code, such as [daemon], is a subsection.
function emit_heading(line) {
    if (line ~ /^## [^`]/) {
        line = substr(line, 2)
        emit(line ~ /`/ ? "#" line : toupper(line))
    } else if (line !~ /^# /) {
        sub(/^#+/, "##", line)
        emit(line)
    }
    opens_section = 1
}

NR != FNR { printf "%s\n", ($0 == "@CHAPTER@" ? chapter : $0); next }

/^ *```/ { in_code = !in_code }
in_code { emit($0); next }

{ $0 = without_links($0) }
!/^\|/ { row = 0 }
/^\|/ {
    if (++row == 1)
        emit_caption($0)
    else if (row > 2)
        emit_row($0)
    next
}
/^#/ { emit_heading($0); next }
{ emit($0) }
