/* keeper_socket.h: how a command finds a keeper. The sockets are abstract, so they leave no files and belong
 * to one network namespace. Anyone can reach those, and a job may have the user's uid without being able to
 * read their key, so each side proves to the other that it can. */
#pragma once

#include <openssl/sha.h>

#include "common/os/config/address.h"
#include "common/os/tls.h"

/* A secret. It changes with the scheduler, the user and every file that TLS reads. */
struct keeper_key {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
};

/* False if there is no private key that only its owner can read. */
bool keeper_key_make(const struct tls_settings *tls, const struct address *scheduler, struct keeper_key *out);

/* These return a socket that does not block, or -1. The keeper's greeting is passed to the command. */
int keeper_socket_listen(const struct keeper_key *key);
int keeper_socket_accept(int listener, const struct keeper_key *key, const void *greeting, size_t size);
int keeper_socket_connect(const struct keeper_key *key, void *greeting, size_t size);
