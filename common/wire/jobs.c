/* The messages of proto/ogive.proto that are about jobs. */
#include "common/model/job.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"

// clang-format off
#define T struct command_line
SCHEMA(command_line, command, NULL,
       MANY(arguments, bytes, WORDS_MAX, .limit = COMMAND_BYTES_MAX));
#undef T

#define T struct job_files
SCHEMA(job_files, job_files, NULL,
       SPARSE(inputs, blob_ref),
       PLAIN(has_step_inputs, flag),
       MANY(outputs, bytes, WORDS_MAX, .limit = COMMAND_BYTES_MAX),
       NUMBER(checkpoint, bytes, COMMAND_BYTES_MAX),
       TIME(checkpoint_ms));
#undef T

#define T struct job_storage
SCHEMA(job_storage, job_storage, NULL,
       NUMBER(files, u64, UINT64_MAX),
       NUMBER(bytes, u64, UINT64_MAX),
       NUMBER(output_lost, u64, UINT64_MAX),
       NUMBER(input_bytes, u64, QUANTITY_MAX),
       PLAIN(input_complete, flag),
       PLAIN(purged, flag));
#undef T

#define T struct run_files
SCHEMA(run_files, run_files, NULL,
       PLAIN(collected, flag),
       PLAIN(output_stored, flag),
       SPARSE(results, blob_ref),
       SPARSE(checkpoint, blob_ref),
       AS(files, totals.files, u64, .limit = TREE_ENTRIES_MAX),
       AS(bytes, totals.bytes, u64, .limit = TREE_BYTES_MAX),
       NUMBER(out_bytes, u64, QUANTITY_MAX),
       NUMBER(err_bytes, u64, QUANTITY_MAX),
       NUMBER(output_lost, u64, QUANTITY_MAX));
#undef T

#define T struct tend_files
SCHEMA(tend_files, tend_files, NULL,
       SPARSE(step_inputs, blob_ref),
       SPARSE(checkpoint, blob_ref),
       PLAIN(collects, flag),
       PLAIN(stored, flag));
#undef T

#define T struct blob_piece
SCHEMA(piece, piece, NULL,
       INNER(ref, blob_ref),
       NUMBER(packed_size, u32, BLOB_PACKED_MAX),
       NUMBER(offset, u32, BLOB_PACKED_MAX),
       NUMBER(most, u32, BLOB_PACKED_MAX),
       NUMBER(data, bytes, BLOB_PACKED_MAX));
#undef T

#define T struct window_size
SCHEMA(window, window, NULL,
       NUMBER(rows, u32, UINT16_MAX),
       NUMBER(columns, u32, UINT16_MAX));
#undef T

#define T struct invocation
SCHEMA(invocation, invocation, NULL,
       MANY(arguments, bytes, WORDS_MAX, .limit = COMMAND_BYTES_MAX),
       MANY(environment, bytes, WORDS_MAX, .limit = COMMAND_BYTES_MAX),
       NUMBER(workdir, bytes, COMMAND_BYTES_MAX),
       PLAIN(attached, flag),
       PLAIN(has_input, flag),
       ROWS(commands, command_line, IMPLEMENTATIONS_MAX),
       SPARSE(files, job_files),
       NUMBER(image, bytes, IMAGE_BYTES_MAX),
       SPARSE(terminal, window),
       PLAIN(slurm_variables, flag));
#undef T

#define T struct ending
SCHEMA(ending, ending, NULL,
       NUMBER(cause, enum, CAUSE_COUNT),
       NUMBER(status, u32, UINT8_MAX),
       NUMBER(signal, u32, SIGNAL_MAX),
       PLAIN(note, text));
#undef T

#define T struct job
SCHEMA(job, job, NULL,
       NAME(id),
       PLAIN(owner, owner),
       INNER(invocation, invocation),
       INNER(request, request),
       PLAIN(site, name),
       NUMBER(first_index, u32, INT32_MAX),
       NUMBER(array, u32, INT32_MAX),
       NUMBER(retries, u32, INT32_MAX),
       TIME(wait_ms),
       NUMBER(state, enum, JOB_STATE_COUNT),
       COUNTS(tasks),
       TIME(submitted_wall_ms),
       TIME(started_wall_ms),
       TIME(ended_wall_ms),
       INNER(ending, ending),
       ROWS(places, place, COUNT_MAX),
       NUMBER(steps_digest, u64, UINT64_MAX),
       MAYBE(checks, checks),
       PLAIN(silent, flag),
       SPARSE(stored, job_storage),
       SPARSE(queue, queue_options),
       SPARSE(queue_status, queue_status),
       NUMBER(frozen, enum, YIELD_COUNT));
#undef T

#define T struct step
SCHEMA(step, step, NULL,
       MANY(arguments, bytes, WORDS_MAX, .limit = COMMAND_BYTES_MAX),
       SPARSE(place, place),
       NUMBER(lane, u32, ARRAY_MAX),
       NUMBER(position, u32, UINT32_MAX),
       PLAIN(work, sum),
       PLAIN(ms_per_work, sum),
       SPARSE(inputs, blob_ref),
       PLAIN(pooled, flag),
       PLAIN(accept, sum),
       PLAIN(reject, sum),
       PLAIN(transfer_ms_per_work, sum));
#undef T

#define T struct step_page
SCHEMA(step_page, step_page, NULL,
       INNER(job, ticket),
       NUMBER(first, u32, ARRAY_MAX),
       ROWS(steps, step, STEPS_PER_PAGE_MAX));
#undef T

#define T struct run_source
SCHEMA(run_source, run_source, NULL,
       NUMBER(scheduler, u64, UINT64_MAX),
       NUMBER(first_index, u32, UINT32_MAX),
       NUMBER(array, u32, ARRAY_MAX));
#undef T

#define T struct run_totals
SCHEMA(run_use, run_use, NULL,
       NUMBER(cpu_ms, u64, INT64_MAX),
       NUMBER(peak_memory, u64, INT64_MAX));
#undef T

#define T struct run
SCHEMA(run, run, NULL,
       NAME(job),
       NUMBER(index, u32, UINT32_MAX),
       NUMBER(round, u32, INT32_MAX),
       NUMBER(rank, u32, COUNT_MAX),
       INNER(ticket, ticket),
       INNER(place, place),
       NUMBER(state, enum, STAGE_COUNT),
       INNER(ending, ending),
       PLAIN(unenforced, text),
       TIME(age_ms),
       TIME(left_ms),
       TIME(longest_ms),
       TIME(started_wall_ms),
       TIME(ended_wall_ms),
       PLAIN(silent, flag),
       SPARSE(source, run_source),
       NUMBER(implementation, u32, IMPLEMENTATIONS_MAX - 1),
       SPARSE(files, run_files),
       NUMBER(cpu, u64, QUANTITY_MAX),
       NUMBER(cpu_asked, u64, QUANTITY_MAX),
       NUMBER(rerun, enum, RERUN_COUNT),
       PLAIN(weight, sum),
       NUMBER(frozen, enum, YIELD_COUNT),
       SPARSE(use, run_use),
       PLAIN(booked, flag),
       TIME(starts_in_ms));
#undef T

#define T struct chunk
SCHEMA(chunk, chunk, NULL,
       NUMBER(offset, u64, QUANTITY_MAX),
       NUMBER(data, bytes, CHUNK_MAX));
#undef T

#define T struct flow
SCHEMA(flow, flow, NULL,
       INNER(in, chunk),
       INNER(out, chunk),
       INNER(err, chunk),
       NUMBER(most, u32, CHUNK_MAX),
       PLAIN(consumes, flag),
       PLAIN(complete, flag),
       PLAIN(behind, flag),
       SPARSE(window, window));
#undef T

// clang-format on
