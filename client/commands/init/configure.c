/* Configs, the files that they trust, and Ansible's inventory. */
#include <string.h>

#include "client/commands/init/output.h"

/* Returns 1 if it changed the file. */
static int write_if_different(const char *path, const struct buf *text, struct error *err)
{
    SCOPED(buf_free) struct buf old = {0};
    bool same = file_read(path, text->size, &old, err) == 0 && old.size == text->size &&
                memcmp(buf_text(&old), buf_text(text), old.size) == 0;
    if (same)
        return 0;
    return file_write(path, buf_text(text), text->size, 0644, FILE_CACHED, err) < 0 ? -1 : 1;
}

static int copy_to(const struct output *o, const struct holder *h, const char *from, const char *name,
                   struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    if (file_read(from, 64 * MIB, &text, err) < 0)
        return -1;
    return write_if_different(path_of("%s/%s/%s", o->folder, h->place, name).text, &text, err);
}

static int copy_trust(const struct output *o, const struct deployment *b, const struct holder *h,
                      struct error *err)
{
    if (copy_to(o, h, path_of("%s/ca/ca.crt", o->folder).text, "ca.crt", err) < 0 ||
        copy_to(o, h, path_of("%s/ca/ca.crl", o->folder).text, "ca.crl", err) < 0)
        return -1;
    for (size_t i = 0; i < b->peers.n && (h->who.role == ROLE_GATEWAY || h->who.role == ROLE_SCHEDULER);
         i++) {
        const struct deployment_peer *peer = &b->peers.items[i];
        if (copy_to(o, h, peer->ca, peer_file_name(peer, "crt").text, err) < 0 ||
            (peer->crl && copy_to(o, h, peer->crl, peer_file_name(peer, "crl").text, err) < 0))
            return -1;
    }
    return 0;
}

static int write_config(struct output *o, const struct holder *h, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text, "# Written by 'ogive init', which replaces any edit. Change the inventory instead.\n");
    settings_format(h->settings, &text);
    int result = write_if_different(holder_file(o->folder, h, "yaml").text, &text, err);
    o->configs_changed += result > 0;
    return result;
}

static void join_group(json_t *groups, const char *group, const char *machine)
{
    settings_section(settings_section(settings_section(groups, group), "hosts"), machine);
}

/* JSON, because Ansible's YAML would read a machine called "no" or "010" as something else. */
static int write_ansible(const struct output *o, const struct holder_table *r, struct error *err)
{
    json_auto_t *groups = json_pack("{s{} s{} s{}}", "snschedd", "gnaggd", "cnagent");
    VEC_EACH (each, &r->holders) {
        const struct holder *h = *each;
        if (role_is_person(h->who.role) || h->revoked)
            continue;
        struct phrase site = phrase_of("site_%s", h->who.site);
        for (char *mark; (mark = strpbrk(site.text, ".-"));)
            *mark = '_';
        join_group(groups, h->stem, strchr(h->place, '/') + 1);
        join_group(groups, site.text, strchr(h->place, '/') + 1);
    }
    SCOPED_FREE char *dumped = json_dumps(groups, JSON_INDENT(1));
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text, "%s\n", dumped);
    return write_if_different(path_of("%s/ansible.json", o->folder).text, &text, err) < 0 ? -1 : 0;
}

int output_configure(struct output *o, const struct deployment *b, const struct holder_table *r,
                     struct error *err)
{
    VEC_EACH (h, &r->holders)
        if (write_config(o, *h, err) < 0 || copy_trust(o, b, *h, err) < 0)
            return -1;
    return write_ansible(o, r, err);
}
