/* configs.h: the config files of a cluster. Their paths are relative, so the folder can be moved. */
#pragma once

#include <jansson.h>

#include "client/lib/local/cluster.h"

/* `top` leads from the config to the cluster's folder, and `stem` to the certificate and the key. */
json_t *config_tls(const char *top, const char *stem);
/* Writes the lines of `before`, and then the settings as YAML. Releases the settings. */
int config_write(const char *path, const char *before, json_t *settings, struct error *err);
/* Writes those that are missing. The others may have been edited, and stay as they are. */
int configs_write(const struct cluster *c, struct error *err);
/* Whether the member's own config still has the address that it was given. */
bool config_has_own_port(const struct cluster *c, const struct member *m);
/* Whether no key at its top starts so. False if it cannot be parsed, as its daemon will say what is wrong. */
bool config_lacks(const char *text, const char *start_of_key);
/* Replaces the one address with the other in a file, and touches nothing else. Returns 1 if it
 * was there, 0 if not, or -1. */
int config_replace_address(const char *path, const char *from, const char *to, struct error *err);
/* The same, on loopback. */
int config_replace_port(const char *path, uint16_t from, uint16_t to, struct error *err);
