#pragma once

#include "../client/client.h"

Error *linode_configure(Settings *settings);
