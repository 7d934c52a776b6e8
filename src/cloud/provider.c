#include "client/client.h"

const Provider *provider_of(CloudId cloud)
{
	return cloud == CLOUD_LINODE ? &linode_provider : &cloudscale_provider;
}

cJSON *port_find(const cJSON *ports, int64_t number)
{
	JSON_EACH(port, ports, "")
		if (json_get_int(port, "port", 0) == number)
			return port;
	return nullptr;
}
