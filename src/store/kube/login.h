/* The credentials for each request: fixed, read from a file, or got from a plugin. Any thread may call. */
#pragma once

#include "kubeconfig.h"

#include <slipway/base/http.h>

typedef struct {
	char *authorization; /* the header, or null */
	char *cert_pem, *key_pem;
	int generation;
} Credentials;
void credentials_clear(Credentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credentials, credentials_clear)

typedef struct Login Login;
/* Borrows both. */
Login *login_new(const Kubeconfig *config, const KubeOptions *options);
void login_free(Login *login);

/* Gives a copy, fetching new ones first if it must. */
Error *login_credentials(Login *login, const HttpCancel *cancel, Credentials *out);
/* Says that the server answered them with 401. True if there may be better ones. */
bool login_refused(Login *login, const Credentials *credentials);

/* Runs the exec plugin, and gives the status of the ExecCredential that it prints. */
Error *plugin_run(const Kubeconfig *config, const KubeOptions *options, const HttpCancel *cancel, cJSON **out);
