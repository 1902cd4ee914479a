/* `listen`: a port, or an address and a port. No name is looked up, so that reading the file contacts nothing. */
#include "config/config.h"

#include <string.h>
#include <uv.h>

int rk_listen_read(const struct rk_source *source, const cJSON *node, struct rk_config *config)
{
	char *host = rk_format(source->task, "%s", config->listen), *colon = strrchr(host, ':');
	const char *port_text = colon ? colon + 1 : config->listen;
	int64_t port = -1;

	*(colon ? colon : host) = 0;
	if (!*host || !strcasecmp(host, "localhost"))
		host = "127.0.0.1";
	bool valid = rk_parse_integer(port_text, &port) && port >= 0 && port <= 65535;
	if (valid && host[0] == '[' && rk_ends_with(host, "]"))
		valid = !uv_ip6_addr(rk_format(source->task, "%.*s", (int)strlen(host) - 2, host + 1), (int)port,
				     (struct sockaddr_in6 *)&config->listen_address);
	else if (valid)
		valid = !uv_ip4_addr(host, (int)port, (struct sockaddr_in *)&config->listen_address);
	return valid ? 0
		     : rk_source_fail(source, node,
				      "'listen': '%s' is neither a port nor an address and a port, such as 9467, "
				      "0.0.0.0:9467 or \"[::1]:9467\"",
				      config->listen);
}
