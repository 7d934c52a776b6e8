/* The simulated clouds' process, shared by every slipway that runs with --sandbox. */
#pragma once

#include <slipway/base/error.h>

typedef struct Sandbox Sandbox;

/* Starts slipway-sandbox on the state in this directory, unless it is running. It stops when its last user has
 * detached or died. */
Error *sandbox_attach(const char *directory, Sandbox **out);
/* "http://127.0.0.1:PORT" */
const char *sandbox_url(const Sandbox *sandbox);
void sandbox_detach(Sandbox *sandbox);
