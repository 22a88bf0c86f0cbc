#include "common/os/join/invitation.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/os/file.h"

/* After the prefix comes base64url of: the fingerprint, the secret, "ROLE SITE ADDRESS...", and a checksum.
 */
static const char prefix[] = "ogive1_";
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
static const char space[] = " \t\r\n";

enum { HEAD_BYTES = SHA256_DIGEST_LENGTH + INVITATION_SECRET_BYTES, CHECKSUM_BYTES = 4, TOKEN_MAX = 1200 };

const char *invited_role_name(enum role role)
{
    return role == ROLE_PEER ? "peer" : role_name(role);
}

int parse_invited_role(const char *text, void *out, struct error *err)
{
    *(enum role *)out = ROLE_PEER;
    return text_equal(text, "peer") ? 0 : parse_role(text, out, err);
}

int invitation_choose_role(const char *kind, enum role person, enum role *out, struct error *err)
{
    if (parse_invited_role(kind, out, err) < 0)
        return error_set(err, "'%s' is not host, user, gateway, scheduler or peer", kind);
    if (person && person != *out && !(*out == ROLE_USER && role_is_person(person)))
        return error_set(err, "a role is viewer, user or admin, and only the invitation of a user takes one");
    *out = person ? person : *out;
    return 0;
}

const char *invitation_command(enum role role)
{
    static const char *const commands[] = {[ROLE_PEER] = "ogive peer",
                                           [ROLE_HOST] = "cnagent join",
                                           [ROLE_GATEWAY] = "gnaggd join",
                                           [ROLE_SCHEDULER] = "snschedd join"};
    return role < LENGTH(commands) ? commands[role] : "ogive login";
}

struct phrase invitation_secret(const struct invitation *in)
{
    return hexadecimal(in->secret, sizeof in->secret);
}

static void replace_all(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from));)
        *at = to;
}

char *invitation_format(const struct invitation *in)
{
    SCOPED(buf_free) struct buf raw = {0};
    buf_append(&raw, &in->authority, sizeof in->authority);
    buf_append(&raw, in->secret, sizeof in->secret);
    buf_printf(&raw, "%s %s", invited_role_name(in->role), in->site);
    for (size_t i = 0; i < in->n_schedulers; i++)
        buf_printf(&raw, " %s", address_format(&in->schedulers[i]).text);
    /* Whole groups of three need no padding. */
    while ((raw.size + CHECKSUM_BYTES) % 3)
        buf_printf(&raw, " ");
    struct fingerprint checksum = fingerprint_of(raw.data, raw.size);
    buf_append(&raw, &checksum, CHECKSUM_BYTES);
    SCOPED_FREE char *encoded = alloc_array(raw.size / 3 * 4 + 1, 1);
    EVP_EncodeBlock((unsigned char *)encoded, bytes_of(&raw).data, (int)raw.size);
    replace_all(encoded, '+', '-');
    replace_all(encoded, '/', '_');
    return alloc_printf("%s%s", prefix, encoded);
}

static int parse_words(char *words, struct invitation *out)
{
    struct error ignored;
    char *rest = NULL;
    const char *role = strtok_r(words, " ", &rest), *site = strtok_r(NULL, " ", &rest);
    if (!site || parse_invited_role(role, &out->role, &ignored) < 0 ||
        parse_name(site, out->site, &ignored) < 0)
        return -1;
    for (const char *address; (address = strtok_r(NULL, " ", &rest));)
        if (out->n_schedulers == INVITATION_ADDRESSES_MAX ||
            parse_scheduler_address(address, &out->schedulers[out->n_schedulers++], &ignored) < 0)
            return -1;
    return out->n_schedulers ? 0 : -1;
}

static int decode(const char *text, size_t length, struct invitation *out)
{
    char encoded[TOKEN_MAX + 1] = "";
    unsigned char raw[TOKEN_MAX];
    if (length > TOKEN_MAX || length % 4 || length / 4 * 3 <= HEAD_BYTES + CHECKSUM_BYTES)
        return -1;
    memcpy(encoded, text, length);
    replace_all(encoded, '-', '+');
    replace_all(encoded, '_', '/');
    if (EVP_DecodeBlock(raw, (unsigned char *)encoded, (int)length) < 0)
        return -1;
    size_t size = length / 4 * 3 - CHECKSUM_BYTES;
    struct fingerprint checksum = fingerprint_of(raw, size);
    if (memcmp(&checksum, raw + size, CHECKSUM_BYTES) != 0)
        return -1;
    raw[size] = '\0';
    memcpy(&out->authority, raw, sizeof out->authority);
    memcpy(out->secret, raw + sizeof out->authority, sizeof out->secret);
    return parse_words((char *)raw + HEAD_BYTES, out);
}

int invitation_parse(const char *token, struct invitation *out, struct error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    *out = (struct invitation){0};
    if (strncmp(token, byte_order_mark, strlen(byte_order_mark)) == 0)
        token += strlen(byte_order_mark);
    token += strspn(token, space);
    if (strncmp(token, prefix, strlen(prefix)) != 0)
        return error_set(err, "that is no token of 'ogive invite', which starts with %s", prefix);
    token += strlen(prefix);
    size_t length = strspn(token, alphabet);
    if (token[length + strspn(token + length, space)] || decode(token, length, out) < 0)
        return error_set(err, "the token is cut short or mistyped; copy all of it again");
    return 0;
}

int invitation_read(const char *operand, const char *command, struct invitation *out, struct error *err)
{
    SCOPED(buf_free) struct buf input = {0};
    bool piped = text_equal(operand, "-");
    if ((piped && file_read("/dev/stdin", (size_t)2 * TOKEN_MAX, &input, err) < 0) ||
        invitation_parse(piped ? buf_text(&input) : operand, out, err) < 0)
        return -1;
    if (!text_equal(invitation_command(out->role), command))
        return error_set(err, "this token invites a %s; give it to '%s'", invited_role_name(out->role),
                         invitation_command(out->role));
    return 0;
}
