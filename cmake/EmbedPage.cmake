# A script: writes the files that NAMES lists, by their paths under ROOT, into the C file OUTPUT.

set(text "#include \"viewer/server/page_files.h\"\n\nconst struct page_file page_files[] = {\n")
foreach(name ${NAMES})
  file(SIZE ${ROOT}/${name} size)
  file(READ ${ROOT}/${name} content HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" content "${content}")
  string(APPEND text "    {\"${name}\", \"${content}\", ${size}},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}    {NULL},\n};\n")
