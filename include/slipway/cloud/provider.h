/* Balancers and stable addresses behind one interface.
 *
 * A design says what is wanted:
 *   {label, region, plan, algorithm, address, firewall, subnet, vip_subnet, monitor,
 *    backends: [address], ports: [{port, allowed}]}
 * and reading a balancer gives a list of the ports that it has:
 *   {port, id, up, down, backends: [address], allowed, fault, exposed}
 * `backends` and `allowed` are sets (see cidr.h), and a port without `allowed` is open to all. `fault` says what is
 * wrong with its settings, and `exposed` names a back end that anyone can reach around the balancer. A provider may
 * keep more of its own in a port. */
#pragma once

#include <slipway/cloud/cidr.h>
#include <slipway/cloud/inventory.h>

typedef struct {
	/* One call makes a balancer with its ports, on the design's address and behind its firewall. The address cannot
	 * move, so a replacement must follow the old balancer. Otherwise ports and addresses are added afterwards. */
	bool built_whole;
	/* `allowed` is enforced by a firewall (see firewall.h), and not by each port. */
	bool uses_firewall;
	bool has_ipv6_addresses;

	/* Bodies for item_create. */
	cJSON *(*balancer_body)(const cJSON *design);
	cJSON *(*address_body)(const char *region, int version);

	/* Without with_backends it may leave `backends` out, to spare calls. */
	Error *(*read_ports)(Cloud *cloud, const Item *balancer, bool with_backends, cJSON **out);
	/* Adds to those ports whatever else decides who can connect: a firewall's `allowed`, and `exposed`. */
	Error *(*read_exposure)(Cloud *cloud, const Item *balancer, cJSON *ports);
	/* Makes one of the design's ports so; found is that port as it was read, or null. ERR_WAITING if more is to do. */
	Error *(*put_port)(Cloud *cloud, const Item *balancer, const cJSON *design, const cJSON *port, const cJSON *found);
	Error *(*remove_port)(Cloud *cloud, const Item *balancer, const cJSON *found);

	/* Whichever of these two suits built_whole. The first keeps a balancer's own address when it is deleted. */
	Error *(*reserve_address)(Cloud *cloud, const char *address);
	Error *(*point_address)(Cloud *cloud, const Item *address, const Item *balancer);
	/* A null name restores the cloud's own. */
	Error *(*set_reverse_dns)(Cloud *cloud, const Item *address, const char *name);
} Provider;

const Provider *provider_of(CloudId cloud);

/* The entry for that port in a design's ports or a balancer's; or null. */
cJSON *port_find(const cJSON *ports, int64_t number);
