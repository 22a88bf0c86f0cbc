/* Ties TLS to a channel's own buffers. Memory BIOs would copy each byte again, and keep their peak size. */
#include <string.h>

#include "common/daemon/shell/channel.h"

static int give(BIO *bio, char *to, size_t room, size_t *given)
{
    struct bytes *unread = &((struct channel *)BIO_get_data(bio))->unread;
    *given = LESSER(room, unread->size);
    if (!*given) {
        BIO_set_retry_read(bio);
        return 0;
    }
    BIO_clear_retry_flags(bio);
    memcpy(to, unread->data, *given);
    *unread = (struct bytes){unread->data + *given, unread->size - *given};
    return 1;
}

static int take(BIO *bio, const char *from, size_t size, size_t *taken)
{
    BIO_clear_retry_flags(bio);
    buf_append(&((struct channel *)BIO_get_data(bio))->records, from, size);
    *taken = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *records_method(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "channel");
    if (!method)
        abort();
    BIO_meth_set_read_ex(method, give);
    BIO_meth_set_write_ex(method, take);
    BIO_meth_set_ctrl(method, control);
    return method;
}

void records_attach(struct channel *c)
{
    BIO *bio = BIO_new(c->shell->pipe);
    if (!bio)
        abort();
    BIO_set_data(bio, c);
    BIO_set_init(bio, 1);
    SSL_set_bio(c->session->ssl, bio, bio);
}
