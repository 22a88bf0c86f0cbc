/* The client's session against scripted schedulers, over plain TCP on loopback. */
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "client/lib/session.h"
#include "tests/support/test.h"

enum { QUERIES_MAX = 4 };

/* `script` has a letter for each thing that it does: Accept and greet, wait for a Query, send a Heartbeat,
 * a Part, a part of an Old call, the Last part or a Bye, wait for the End of the connection, or Close it. */
struct scheduler {
    const char *script;
    int64_t heartbeat_ms;
    int listener, fd;
    pthread_t thread;
    struct query heard[QUERIES_MAX];
    size_t n_heard;
};

static void say(const struct scheduler *s, struct message m)
{
    struct buf frame = {0};
    wire_encode_frame(&m, &frame);
    send(s->fd, frame.data, frame.size, MSG_NOSIGNAL);
    buf_free(&frame);
}

static void say_part(const struct scheduler *s, uint64_t call, bool more, const char *text)
{
    struct answer a = answer_of(OUTCOME_DONE, "%s", text);
    a.call = call;
    a.more = more;
    say(s, (struct message){.answer = &a});
}

static void hear_query(struct scheduler *s)
{
    uint32_t length;
    uint8_t body[256];
    for (size_t had = s->n_heard; s->n_heard == had && recv(s->fd, &length, 4, MSG_WAITALL) == 4;) {
        ssize_t got = recv(s->fd, body, LESSER(ntohl(length), sizeof body), MSG_WAITALL);
        struct packet *p = wire_decode((struct bytes){body, (size_t)GREATER(got, 0)}, &(struct error){0});
        if (p && p->m.query)
            s->heard[s->n_heard++] = *p->m.query;
        packet_drop(p);
    }
}

static void *play(void *context)
{
    struct scheduler *s = context;
    struct hello hello = {.version = 1, .self = {ROLE_SCHEDULER, "a", "s"}, .heartbeat_ms = s->heartbeat_ms};
    for (const char *step = s->script; *step; step++) {
        uint64_t call = s->n_heard ? s->heard[s->n_heard - 1].call : 0;
        if (*step == 'A') {
            s->fd = accept(s->listener, NULL, NULL);
            say(s, (struct message){.hello = &hello});
        } else if (*step == 'Q' || *step == 'E') {
            hear_query(s);
        } else if (*step == 'H') {
            say(s, (struct message){0});
        } else if (*step == 'B') {
            say(s, (struct message){.bye = &(struct bye){"closed for the day"}});
        } else if (*step == 'C') {
            close(s->fd);
        } else {
            say_part(s, call - (*step == 'O'), *step == 'P', (char[]){*step, '\0'});
        }
    }
    return NULL;
}

static struct session *start(struct scheduler *schedulers, size_t n)
{
    char path[] = "/tmp/ogive-session-XXXXXX";
    int config = mkstemp(path);
    dprintf(config, "plain_tcp: true\nservers:\n");
    for (struct scheduler *s = schedulers; s < schedulers + n; s++) {
        struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        s->listener = socket(AF_INET, SOCK_STREAM, 0);
        assert_int_equal(bind(s->listener, (struct sockaddr *)&at, sizeof at), 0);
        assert_int_equal(listen(s->listener, 1), 0);
        getsockname(s->listener, (struct sockaddr *)&at, &(socklen_t){sizeof at});
        dprintf(config, "  - 127.0.0.1:%d\n", ntohs(at.sin_port));
        pthread_create(&s->thread, NULL, play, s);
    }
    close(config);
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    struct session *session = session_open(path, &err);
    unlink(path);
    require(session, "the config was refused");
    return session;
}

static void finish(struct session *session, struct scheduler *schedulers, size_t n)
{
    session_close(session);
    for (struct scheduler *s = schedulers; s < schedulers + n; s++) {
        pthread_join(s->thread, NULL);
        close(s->listener);
    }
}

/* Notes each part's text, and '!' for a lost scheduler. */
static bool note(void *context, struct packet *part)
{
    buf_printf(context, "%s", part ? part->m.answer->text : "!");
    return true;
}

static void assert_answer(struct session *session, struct query q, const char *expected)
{
    struct error err;
    struct buf got = {0};
    assert_works(session_ask(session, q, note, &got, &err));
    assert_string_equal(buf_text(&got), expected);
    buf_free(&got);
}

TEST(keeps_its_connection_and_skips_heartbeats_and_old_answers)
{
    struct scheduler s = {.script = "AQHPHLQOLEC"};
    struct session *session = start(&s, 1);
    assert_answer(session, (struct query){.op = OP_HOSTS}, "PL");
    assert_answer(session, (struct query){.op = OP_GROUPS}, "L");
    finish(session, &s, 1);
    assert_int_equal(s.heard[1].op, OP_GROUPS);
}

TEST(starts_again_at_the_next_scheduler_with_an_id_that_is_no_longer_fresh)
{
    struct scheduler s[] = {{.script = "AQPC"}, {.script = "AQPLEC"}};
    struct session *session = start(s, 2);
    assert_answer(session, (struct query){.op = OP_LEASE, .fresh = true}, "P!PL");
    finish(session, s, 2);
    assert_true(s[0].heard[0].fresh);
    assert_false(s[1].heard[0].fresh);
}

TEST(dials_again_when_its_connection_has_gone_stale)
{
    struct scheduler s = {.script = "AQLCAQLEC"};
    struct session *session = start(&s, 1);
    assert_answer(session, (struct query){.op = OP_HOSTS}, "L");
    assert_answer(session, (struct query){.op = OP_HOSTS}, "!L");
    finish(session, &s, 1);
}

TEST(a_watch_leaves_a_scheduler_that_misses_its_heartbeats)
{
    struct scheduler s[] = {{.script = "AQEC", .heartbeat_ms = 10}, {.script = "AQLEC"}};
    struct session *session = start(s, 2);
    assert_answer(session, (struct query){.op = OP_WATCH}, "!L");
    finish(session, s, 2);
}

TEST(gives_each_schedulers_reason)
{
    struct scheduler s[] = {{.script = "AQBEC"}, {.script = "AQEC"}};
    struct session *session = start(s, 2);
    struct error err;
    struct buf got = {0};
    assert_fails(session_ask(session, (struct query){.op = OP_HOSTS, .budget_ms = 1}, note, &got, &err),
                 "it says: closed for the day; 127.0.0.1:");
    assert_contains(err.text, "did not answer in time");
    buf_free(&got);
    finish(session, s, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_its_connection_and_skips_heartbeats_and_old_answers),
        cmocka_unit_test(starts_again_at_the_next_scheduler_with_an_id_that_is_no_longer_fresh),
        cmocka_unit_test(dials_again_when_its_connection_has_gone_stale),
        cmocka_unit_test(a_watch_leaves_a_scheduler_that_misses_its_heartbeats),
        cmocka_unit_test(gives_each_schedulers_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
