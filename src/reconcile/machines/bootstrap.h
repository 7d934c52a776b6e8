/* A machine's user-data, as cloud-config or Ignition, from a KubeadmConfig's spec. */
#pragma once

#include "kubeadm.h"

/* An entry for a spec's files. */
cJSON *bootstrap_file(const char *path, const char *permissions, const char *content);
/* node->spec has its Secrets' contents in place. own_firewall has the machine close its public interface. */
Error *bootstrap_render(const KubeadmNode *node, bool own_firewall, GString **out);
