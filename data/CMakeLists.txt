pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(ARCHIVE REQUIRED libarchive>=3.5)
pkg_check_modules(CURL REQUIRED libcurl)
find_library(CSV_LIBRARY csv REQUIRED) # libcsv has no pkg-config file

hslm_layer(data tokenizer version PkgConfig::ZLIB ${CSV_LIBRARY})
# Only the headers are needed: unpack/libarchive.c and fetch/transfer.c load these libraries on first use.
target_include_directories(data PRIVATE ${ARCHIVE_INCLUDE_DIRS} ${CURL_INCLUDE_DIRS})
