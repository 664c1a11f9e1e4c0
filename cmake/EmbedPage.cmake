# A script: writes the files of the folder PAGE into the C file OUTPUT, as the list page_files.

file(GLOB names RELATIVE ${PAGE} ${PAGE}/*.html ${PAGE}/*.js ${PAGE}/*.css ${PAGE}/*.svg)
set(text "#include \"viewer/server/page_files.h\"\n\nconst struct page_file page_files[] = {\n")
foreach(name ${names})
  file(SIZE ${PAGE}/${name} size)
  file(READ ${PAGE}/${name} content HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" content "${content}")
  string(APPEND text "    {\"${name}\", \"${content}\", ${size}},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}    {NULL},\n};\n")
