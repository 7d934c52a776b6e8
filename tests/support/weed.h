/* A real SeaweedFS from PATH, with S3 and IAM on one loopback port. It reports to nobody, and dies with the test
 * program. As it does by default, it deletes a bucket that has objects in it without complaint. */
#pragma once

#include "process.h"

#define WEED_KEY "testadmin"
#define WEED_SECRET "testadminsecret"

/* weed_start returns at once, and weed_url waits until it serves. */
void weed_start();
/* "http://127.0.0.1:PORT" */
const char *weed_url();
void weed_stop();
