pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(CURL REQUIRED libcurl)

hslm_layer(data tokenizer version PkgConfig::ZLIB)
# Only the headers are needed: fetch/transfer.c loads the library when a download starts.
target_include_directories(data PRIVATE ${CURL_INCLUDE_DIRS})
