#include "snschedd/core/jobs/storage.h"

#include "common/model/indexes.h"
#include "snschedd/core/files/streams.h"
#include "snschedd/core/files/sweep.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/table.h"

static void add_tree(struct holdings *out, struct blob_ref root)
{
    if (root.size)
        VEC_PUSH(&out->trees, root);
}

static void add_stream(struct holdings *out, const struct stream_record *stream)
{
    if (stream)
        VEC_PUSH(&out->streams, stream->name);
}

static void add_job(struct holdings *out, const struct job_entry *j)
{
    add_tree(out, j->record.job.invocation.files.inputs);
    add_stream(out, j->input.stream);
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        add_tree(out, steps_inputs(j, i));
        VEC_EACH (r, &j->tasks[i].runs) {
            add_tree(out, (*r)->run.files.results);
            add_tree(out, (*r)->run.files.checkpoint);
            for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
                add_stream(out, (*r)->output[kind]);
        }
    }
}

/* After damage, hosts may yet tell of runs whose results are here. */
bool storage_list_holdings(const struct scheduler *s, const char *owner, struct holdings *out)
{
    if (s->jobs->recovery)
        return false;
    VEC_EACH (j, &s->jobs->all)
        if (storage_is_open(*j) && text_equal((*j)->record.job.owner, owner))
            add_job(out, *j);
    return true;
}

bool storage_is_open(const struct job_entry *j)
{
    return !j->forgotten && !j->record.job.stored.purged;
}

bool storage_has_any(const struct job_entry *j)
{
    return !j->record.job.stored.purged && (j->kept.files || j->kept.streams);
}

void storage_count(struct tracked_run *r)
{
    r->job->kept.files += r->run.files.totals.files;
    r->job->kept.bytes += r->run.files.totals.bytes;
}

void storage_drop_results(struct scheduler *s, struct tracked_run *r)
{
    struct run_files *files = &r->run.files;
    sweep_drop_tree(space_of(s, r->run.ticket.owner), &files->results);
    r->job->kept.files -= files->totals.files;
    r->job->kept.bytes -= files->totals.bytes;
    files->results = (struct blob_ref){0};
    files->totals = (struct tree_totals){0};
}

void storage_drop_checkpoint(struct scheduler *s, struct tracked_run *r)
{
    sweep_drop_tree(space_of(s, r->run.ticket.owner), &r->run.files.checkpoint);
    r->run.files.checkpoint = (struct blob_ref){0};
}

/* The records of runs go on naming their trees, so that a purge that a crash cut short can be repeated. */
void storage_drop(struct scheduler *s, struct job_entry *j)
{
    struct holdings held = {0};
    add_job(&held, j);
    VEC_EACH (root, &held.trees)
        sweep_drop_tree(space_of(s, j->record.job.owner), root);
    VEC_FREE(&held.trees);
    VEC_FREE(&held.streams);
    if (j->input.stream)
        stream_erase(s, j->input.stream);
    for (uint32_t i = 0; i < job_size(&j->record.job); i++)
        VEC_EACH (r, &j->tasks[i].runs)
            for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
                if ((*r)->output[kind])
                    stream_erase(s, (*r)->output[kind]);
}

/* Its name follows from what is stored already, so its file can be written before its record. */
static struct stream_record *make_stream(const struct job_entry *j, struct stream_record stream)
{
    const struct job *job = &j->record.job;
    const uint64_t parts[] = {j->record.order, (uint64_t)job->submitted_wall_ms,
                              stream.index,    stream.round,
                              stream.rank,     stream.kind};
    stream.name = hash_bytes(hash_text(0, job->id), parts, sizeof parts);
    TEXT_COPY(stream.owner, job->owner);
    TEXT_COPY(stream.job, job->id);
    return stream_copy(&stream);
}

struct stream_record *storage_output(struct tracked_run *r, enum stream kind)
{
    const struct run *run = &r->run;
    r->job->kept.streams += !r->output[kind];
    if (!r->output[kind])
        r->output[kind] = make_stream(
            r->job, (struct stream_record){
                        .index = run->index, .round = run->round, .rank = run->rank, .kind = kind});
    return r->output[kind];
}

struct stream_record *storage_input(struct job_entry *j)
{
    if (!j->input.stream)
        j->input.stream = make_stream(j, (struct stream_record){.kind = STREAM_IN});
    return j->input.stream;
}

void storage_restore(struct scheduler *s, struct job_entry *j, const struct stream_record *record)
{
    struct tracked_run *r = j ? progress_find_run(j, record->index, record->round, record->rank) : NULL;
    struct stream_record **slot = record->kind == STREAM_IN ? (j ? &j->input.stream : NULL)
                                  : r                       ? &r->output[record->kind]
                                                            : NULL;
    if (!slot || j->record.job.stored.purged) {
        stream_erase(s, record);
    } else if (!*slot) {
        *slot = stream_copy(record);
        j->kept.streams += record->kind != STREAM_IN;
        j->kept.output_lost += record->lost;
        if (record->kind != STREAM_IN && r->run.state != STAGE_ENDED)
            r->run.files.output_lost =
                r->output[!record->kind] ? r->output[!record->kind]->lost + record->lost : record->lost;
    }
}

void storage_free(struct job_entry *j)
{
    stream_free(j->input.stream);
    VEC_FREE(&j->input.pauses);
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->tasks[i].runs) {
            stream_free((*r)->output[STREAM_OUT]);
            stream_free((*r)->output[STREAM_ERR]);
            free((*r)->transit.failure);
        }
    }
}
