/* The APIs on the sandbox's one port. */
#pragma once

#include "call.h"

typedef struct {
	const char *root;
	bool (*serve)(Call *call, const char *path); /* path is below the root */
	void (*explain)(Call *call);                 /* turns the call's errors into a reply in the API's own shape */
} Api;

extern const Api linode_api, cloudscale_api, s3_api, control_api;

/* Registers the clouds and opens the balancers' ports. */
Error *api_start();
/* The API that a prepared call is for. It rewrites the path to the API's usual root. */
const Api *api_for(Call *call);
/* Serves the call, and keeps all of its changes or none. */
void api_run(const Api *api, Call *call);
