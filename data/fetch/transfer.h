/* One HTTP request for the rest of a partly fetched file. */
#pragma once

#include "base/reporter.h"
#include "data/fetch/libcurl.h"
#include "data/fetch/remote.h"

/* What has been fetched so far. It outlives the process. */
typedef struct {
    const char *path;
    const char *version_path; /* holds the server's ETag or the like, so that two versions are never spliced */
    int descriptor;
    uint64_t size;
} PartialFile;

typedef enum {
    TRANSFER_WHOLE,
    TRANSFER_UNCONFIRMED, /* the connection closed, and nothing tells whether that was the end */
    TRANSFER_INTERRUPTED, /* worth another try; the error says what happened */
    TRANSFER_UNREACHABLE, /* the same, with no answer from the server */
    TRANSFER_FAILED,
} TransferOutcome;

typedef struct {
    TransferOutcome outcome;
    double retry_after; /* seconds, if the server named some */
} TransferResult;

TransferResult transfer(const Libcurl *curl, const Remote *remote, PartialFile *file, Reporter *reporter, Error *error);
bool partial_file_truncate(PartialFile *file, uint64_t size, Error *error);
