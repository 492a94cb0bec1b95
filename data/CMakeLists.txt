pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(CURL REQUIRED libcurl)
find_library(CSV_LIBRARY csv REQUIRED) # libcsv has no pkg-config file

hslm_layer(data tokenizer version PkgConfig::ZLIB ${CSV_LIBRARY})
# Only the headers are needed: fetch/transfer.c loads the library when a download starts.
target_include_directories(data PRIVATE ${CURL_INCLUDE_DIRS})
