/* A machine's user-data, as cloud-config or Ignition, from a KubeadmConfig's spec. */
#pragma once

#include "kubeadm.h"

#include <slipway/userdata/userdata.h>

/* An entry for a spec's files. */
cJSON *bootstrap_file(const char *path, const char *permissions, const char *content);
/* node->spec has its Secrets' contents in place. own_firewall has the machine close its public interface. */
Error *bootstrap_render(const KubeadmNode *node, bool own_firewall, GString **out);
/* Gives user-data that was made elsewhere the packet filters that bootstrap_render includes. */
Error *bootstrap_add_guard(UserData *data, bool own_firewall);
