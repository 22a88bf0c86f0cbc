/* OpenSSL's other digests first load its providers, which takes longer than all the rest of a command. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "client/lib/keeper_socket.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/os/file.h"

/* So many commands can run side by side, each with a keeper. One that is stopped costs a short wait. */
enum { KEEPERS_MAX = 8, PATIENCE_MS = 250, FILE_BYTES_MAX = 16 << 20 };

struct nonce {
    uint8_t bytes[16];
};

/* What a proof is for. The pids keep a third process from passing proofs between the two. */
struct claim {
    pid_t prover, verifier;
    struct nonce nonce;
};

static void add(SHA256_CTX *digest, const void *data, size_t size)
{
    SHA256_Update(digest, &size, sizeof size);
    SHA256_Update(digest, data, size);
}

/* A pipe is left for TLS to read. */
static bool add_file(SHA256_CTX *digest, const char *path)
{
    SCOPED(buf_free) struct buf text = {0};
    struct stat facts;
    bool readable = !path || (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) &&
                              file_read(path, FILE_BYTES_MAX, &text, &(struct error){""}) == 0);
    add(digest, text.data, text.size);
    return readable;
}

bool keeper_key_make(const struct tls_settings *tls, const struct address *scheduler, struct keeper_key *out)
{
    struct stat facts;
    if (tls->plain_tcp || !tls->key || stat(tls->key, &facts) < 0 || facts.st_mode & (S_IRWXG | S_IRWXO))
        return false;
    SHA256_CTX digest;
    SHA256_Init(&digest);
    struct phrase context = phrase_of(OGIVE_VERSION " %u %u", geteuid(), scheduler->port);
    add(&digest, context.text, strlen(context.text));
    add(&digest, scheduler->host, strlen(scheduler->host));
    bool readable = add_file(&digest, tls->key) && add_file(&digest, tls->certificate) &&
                    add_file(&digest, tls->ca) && add_file(&digest, tls->crl);
    for (size_t i = 0; readable && i < tls->peers.n; i++) {
        const struct tls_peer *peer = &tls->peers.items[i];
        readable = add_file(&digest, peer->ca) && add_file(&digest, peer->crl);
        for (size_t site = 0; site < peer->sites.n; site++)
            add(&digest, peer->sites.items[site].text, strlen(peer->sites.items[site].text));
    }
    SHA256_Final(out->bytes, &digest);
    return readable;
}

/* Claims have one length, so no digest can be extended into another. */
static struct keeper_key prove(const struct keeper_key *key, struct claim claim)
{
    struct keeper_key proof;
    SHA256_CTX digest;
    SHA256_Init(&digest);
    add(&digest, key, sizeof *key);
    add(&digest, &claim, sizeof claim);
    SHA256_Final(proof.bytes, &digest);
    return proof;
}

static struct sockaddr_un address_of(const struct keeper_key *key, int slot)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    uint64_t name;
    memcpy(&name, prove(key, (struct claim){0}).bytes, sizeof name);
    memset(address.sun_path + 1, '-', sizeof address.sun_path - 1);
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ogive-keeper-%016" PRIx64 "-%d", name, slot);
    return address;
}

static bool put(int fd, const void *data, size_t size)
{
    return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool get(int fd, void *data, size_t size)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_MS) > 0 &&
           recv(fd, data, size, 0) == (ssize_t)size;
}

/* The same on both sides. */
static bool exchange_proofs(int fd, const struct keeper_key *key)
{
    struct ucred peer;
    struct nonce ours, theirs;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid() || !peer.pid || peer.pid == getpid() ||
        getrandom(&ours, sizeof ours, 0) != sizeof ours || !put(fd, &ours, sizeof ours) ||
        !get(fd, &theirs, sizeof theirs))
        return false;
    struct keeper_key given = prove(key, (struct claim){getpid(), peer.pid, theirs}), shown,
                      expected = prove(key, (struct claim){peer.pid, getpid(), ours});
    return put(fd, &given, sizeof given) && get(fd, &shown, sizeof shown) &&
           CRYPTO_memcmp(&shown, &expected, sizeof shown) == 0;
}

static int make_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int keeper_socket_listen(const struct keeper_key *key)
{
    int fd = make_socket();
    for (int slot = 0; slot < KEEPERS_MAX; slot++) {
        struct sockaddr_un address = address_of(key, slot);
        if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 0) == 0)
            return fd;
    }
    fd_close(&fd);
    return -1;
}

int keeper_socket_accept(int listener, const struct keeper_key *key, const void *greeting, size_t size)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 && !(exchange_proofs(fd, key) && put(fd, greeting, size)))
        fd_close(&fd);
    return fd;
}

int keeper_socket_connect(const struct keeper_key *key, void *greeting, size_t size)
{
    for (int slot = 0; slot < KEEPERS_MAX; slot++) {
        struct sockaddr_un address = address_of(key, slot);
        int fd = make_socket();
        if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && exchange_proofs(fd, key) &&
            get(fd, greeting, size))
            return fd;
        fd_close(&fd);
    }
    return -1;
}
