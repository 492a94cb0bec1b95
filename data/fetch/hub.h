/* What is special about the Hugging Face Hub: its address, its token, and its limit on requests. */
#pragma once

#include "base/error.h"

const char *hub_endpoint(void); /* HF_ENDPOINT, or else the Hub's own address */

/* Returns whether a URL has the scheme, host and port of the Hub itself or of HF_ENDPOINT. */
bool is_hub_url(const char *url);

/* Sets *token to HF_TOKEN if a request for the URL is to carry it, and otherwise to NULL. The caller frees it. */
bool hub_token_for(const char *url, char **token, Error *error);

/* Advice to append to a message, when a request for `url` ended in a 401 or 403 from the Hub's `last_url`. */
const char *hub_advice_on_access(const char *url, const char *last_url);

/* The same, when a web page or a Git LFS pointer came. It is `otherwise` but for the Hub's /blob/ and /raw/ URLs. */
const char *hub_advice_on_page(const char *url, const char *otherwise);

double rate_limit_seconds(const char *header); /* the wait in a RateLimit header, such as `"api";r=0;t=55`, or 0 */
