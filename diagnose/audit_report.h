/* Judges and shows what the audit of a back end found. The caller runs the audits, so that a test's build can link
 * audits with planted faults in their place. */
#pragma once

#include "base/json.h"
#include "kernels/audit/audit.h"

typedef struct {
    AuditRequest request;
    Audit audits[PRECISIONS];
} AuditReport;

void audit_report_destroy(AuditReport *report);

/* If any op fails, the error names the first few. */
bool audit_report_passes(const AuditReport *report, Error *error);

/* The caller deletes these. The first has a row for each op and width, and the second a column for each width. */
cJSON *audit_report_json(const AuditReport *report);
cJSON *audit_report_table(const AuditReport *report);
