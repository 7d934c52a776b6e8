/* User-data where it really comes from. ref is a cluster, a node group, a machine, a template or a Secret. For the
 * kubeadm kinds the text is the KubeadmConfig's spec; for a Secret it is the data itself, decoded. */
#pragma once

#include <slipway/operations/request.h>
#include <slipway/userdata/userdata.h>

/* The text, secrets and all, and a sentence on where it is kept. The caller frees both. */
Error *user_data_get(Request *request, Ref ref, char **text, char **origin);
/* These three validate, show the difference and its effect on machines, ask, and never write over another's change. */
Error *user_data_edit(Request *request, Ref ref);
Error *user_data_set(Request *request, Ref ref, const char *name, const GString *bytes);
/* Takes back the latest change in the journal that has not been taken back yet. */
Error *user_data_undo(Request *request, Ref ref);

/* A line for each finding. */
void doc_add_findings(Doc *doc, const UserData *data);
