#include "net.h"

#include <arpa/inet.h>

/* Lower loopback addresses are left for clients to connect from. */
constexpr int FIRST_PUBLIC_BLOCK = 16 << 8;
constexpr int PUBLIC_BLOCKS = 239 << 8;
constexpr int HOSTS_IN_BLOCK = 250;

typedef struct {
	int family, bits;
	unsigned char bytes[16];
} Range;

static int address_parse(const char *address, unsigned char *bytes)
{
	return inet_pton(AF_INET, address, bytes) == 1 ? 4 : inet_pton(AF_INET6, address, bytes) == 1 ? 6 : 0;
}

static Range range_parse(const char *cidr)
{
	Range range = {};
	const char *slash = strchr(cidr, '/');
	g_autofree char *address = g_strndup(cidr, strcspn(cidr, "/"));
	int family = address_parse(address, range.bytes);
	guint64 bits = 0;
	if (slash && g_ascii_string_to_unsigned(slash + 1, 10, 0, family == 4 ? 32 : 128, &bits, nullptr))
		range.family = family;
	range.bits = (int)bits;
	return range;
}

int cidr_family(const char *cidr)
{
	return range_parse(cidr).family;
}

int cidr_bits(const char *cidr)
{
	return range_parse(cidr).bits;
}

bool cidr_contains(const char *cidr, const char *address)
{
	Range range = range_parse(cidr);
	unsigned char bytes[16];
	if (!range.family || address_parse(address, bytes) != range.family)
		return false;
	for (int bit = 0; bit < range.bits; bit++)
		if ((bytes[bit / 8] ^ range.bytes[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

bool cidrs_contain(const cJSON *cidrs, const char *address)
{
	JSON_EACH(cidr, cidrs, "")
		if (cidr_contains(json_get_str(cidr, "", ""), address))
			return true;
	return false;
}

bool is_ipv4(const char *address)
{
	return cidr_contains("0.0.0.0/0", address);
}

char *endpoint_split(const char *endpoint, int *port)
{
	const char *colon = strchr(endpoint, ':');
	g_autofree char *address = g_strndup(endpoint, strcspn(endpoint, ":"));
	guint64 number = 0;
	if (!colon || !is_ipv4(address) || !g_ascii_string_to_unsigned(colon + 1, 10, 1, 65535, &number, nullptr))
		return nullptr;
	*port = (int)number;
	return g_steal_pointer(&address);
}

char *cidr_host(const char *cidr, uint32_t offset)
{
	Range range = range_parse(cidr);
	uint32_t base = 0;
	memcpy(&base, range.bytes, sizeof base);
	uint32_t mask = (uint32_t)(UINT64_MAX << (32 - range.bits));
	return g_strdup(inet_ntoa((struct in_addr){ htonl((ntohl(base) & mask) + offset) }));
}

char *address_new_public()
{
	Record *pool = record_ensure(NO_ACCOUNT, "counters", "first-public-block");
	if (!json_get(pool->data, "value"))
		record_set(pool, "value", json_int(g_random_int_range(0, PUBLIC_BLOCKS)));
	int64_t serial = state_next(NO_ACCOUNT, "public-addresses");
	int64_t block = (json_get_int(pool->data, "value", 0) + serial / HOSTS_IN_BLOCK) % PUBLIC_BLOCKS;
	return cidr_host("127.0.0.0/8", (FIRST_PUBLIC_BLOCK + block) * 256 + 2 + serial % HOSTS_IN_BLOCK);
}

char *address_new_ipv6()
{
	unsigned serial = state_next(NO_ACCOUNT, "ipv6-addresses");
	return g_strdup_printf("2001:db8:%x::%x", 1 + (serial >> 16), serial & 0xffff);
}

Record *address_holder(const char *account, const char *kind, const Record *subnet, const char *address)
{
	g_autofree char *id = address_id(subnet, address);
	return record_find(account, kind, id);
}

char *address_id(const Record *subnet, const char *address)
{
	return subnet ? g_strconcat(subnet->id, "/", address, nullptr) : g_strdup(address);
}

char *address_new_within(const char *account, const char *kind, const Record *subnet, const char *cidr)
{
	/* The network, its gateway and its broadcast address are not for hosts. */
	int64_t hosts = (1LL << (32 - cidr_bits(cidr))) - 3;
	g_autofree char *counter = address_id(subnet, cidr);
	for (int64_t tried = 0; tried < hosts; tried++) {
		g_autofree char *address = cidr_host(cidr, 2 + (state_next(account, counter) - 1) % hosts);
		if (!address_holder(account, kind, subnet, address))
			return g_steal_pointer(&address);
	}
	return nullptr;
}
