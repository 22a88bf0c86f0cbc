#include "cnagent/runner/job/container.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Nothing is freed, since the process is about to be replaced. */
struct wrapping {
    const struct run_plan *plan;
    const struct sandbox *box;
    struct image image;
    const char *storage; /* The runtime's. It ends with the job, and counts as its disk. */
    const char *workdir, *home;
    word_list shared; /* The folders that have the same path inside. */
    word_list words;
};

#define ADD(w, ...) add_words(w, (const char *[]){__VA_ARGS__, NULL})

static void add_words(struct wrapping *w, const char **words)
{
    for (; *words; words++)
        VEC_PUSH(&w->words, *words);
}

static const char *make_folder(const struct wrapping *w, const char *name)
{
    const char *path = alloc_printf("%s/%s", w->storage, name);
    mkdir(path, 0700);
    return path;
}

/* The runtime gets the job's variables too, such as a proxy or a registry's password, but for those that are
 * meant for the image's files. Returns whether it got this one. */
static bool give_runtime(const char *variable)
{
    static const char *const kept[] = {"PATH=", "HOME=", "TMPDIR=", "LD_", "XDG_"};
    for (size_t i = 0; i < LENGTH(kept); i++)
        if (strncmp(variable, kept[i], strlen(kept[i])) == 0)
            return false;
    return putenv((char *)variable) == 0;
}

static void wrap_in_apptainer(struct wrapping *w, const word_list *variables)
{
    setenv("APPTAINER_CACHEDIR", make_folder(w, "cache"), 1);
    setenv("APPTAINER_CONFIGDIR", make_folder(w, "config"), 1);
    setenv("APPTAINER_TMPDIR", make_folder(w, "tmp"), 1);
    /* Without --no-eval, a shell would read the variables' values. */
    ADD(w, "--silent", "exec", "--userns", "--cleanenv", "--no-eval", "--home", w->home, "--pwd", w->workdir);
    VEC_EACH (folder, &w->shared)
        if (!text_equal(*folder, w->home))
            ADD(w, "--bind", *folder);
    VEC_EACH (variable, variables) {
        give_runtime(*variable);
        if (strncmp(*variable, "HOME=", strlen("HOME=")) != 0)
            putenv(alloc_printf("APPTAINERENV_%s", *variable));
    }
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        ADD(w, "--unsquash");
    if (w->box->gpus.nvidia.own)
        ADD(w, "--nv");
    if (w->box->gpus.amd.own)
        ADD(w, "--rocm");
    ADD(w, text_equal(w->image.prefix, IMAGE_SIF_FILE) ? w->image.place : w->plan->image);
}

/* Podman would ask which registry a short name means. Docker and Apptainer take docker.io. */
static const char *name_for_podman(const struct wrapping *w)
{
    const char *place = w->image.place;
    size_t first = strcspn(place, "/");
    bool has_registry =
        place[first] && (strcspn(place, ".:") < first || !strncmp(place, "localhost/", first + 1));
    return w->image.is_file || has_registry ? w->plan->image : alloc_printf("docker.io/%s", place);
}

/* The job's account has one uid and no cgroup of its own to hand on. The job's limits and namespaces hold. */
static void wrap_in_podman(struct wrapping *w, const word_list *variables)
{
    setenv("HOME", w->storage, 1);
    setenv("TMPDIR", make_folder(w, "tmp"), 1);
    setenv("XDG_RUNTIME_DIR", make_folder(w, "run"), 1);
    ADD(w, "--log-level=fatal", "--cgroup-manager=cgroupfs", "--events-backend=none",
        "--storage-driver=overlay", "--storage-opt=ignore_chown_errors=true", "run", "--quiet",
        "--interactive", "--cgroups=no-conmon", "--log-driver=none", "--network=host", "--init", "--uts=host",
        "--user=0:0", "--security-opt=label=disable", "--entrypoint=", "--detach-keys=", "--workdir",
        w->workdir);
    /* It can share only where the host has this folder. */
    ADD(w, access("/dev/mqueue", F_OK) == 0 ? "--ipc=host" : "--volume=/dev/shm:/dev/shm");
    if (w->plan->terminal.rows)
        ADD(w, "--tty");
    VEC_EACH (folder, &w->shared)
        ADD(w, "--volume", alloc_printf("%s:%s", *folder, *folder));
    /* A value on the command line would show in the host's ps, so the name goes alone where it can. */
    VEC_EACH (variable, variables)
        ADD(w, "--env",
            give_runtime(*variable) ? alloc_printf("%.*s", (int)strcspn(*variable, "="), *variable)
                                    : *variable);
    if (w->box->gpus.nvidia.own)
        ADD(w, "--device=nvidia.com/gpu=all");
    if (w->box->gpus.amd.own)
        ADD(w, "--device=/dev/kfd", "--device=/dev/dri");
    ADD(w, name_for_podman(w));
}

static int share(struct wrapping *w, const char *folder, struct error *err)
{
    if (strpbrk(folder, ":,"))
        return error_set(err, "no runtime can mount '%.100s', which has a colon or a comma", folder);
    VEC_EACH (other, &w->shared)
        if (text_equal(*other, folder))
            return 0;
    VEC_PUSH(&w->shared, alloc_string(folder));
    return 0;
}

int container_wrap(struct run_plan *plan, const struct sandbox *box, const word_list *variables,
                   struct error *err)
{
    if (!plan->host.runtime)
        return error_set(err, "the host no longer has Apptainer or Podman");
    struct wrapping w = {.plan = plan,
                         .box = box,
                         .image = image_of(plan->image, false),
                         .storage = alloc_printf("%s/.runtime", box->workspace.own_temporary),
                         .workdir = getcwd(NULL, 0),
                         .home = alloc_string(getenv("HOME"))};
    if (!w.workdir || mkdir(w.storage, 0700) < 0)
        return error_set(err, "cannot make a folder for its image: %s", strerror(errno));
    if (w.image.is_file && access(w.image.place, R_OK) < 0)
        return error_set(err, "cannot read the image '%.100s': %s", w.image.place, strerror(errno));
    if (share(&w, w.workdir, err) < 0 || share(&w, w.home, err) < 0 ||
        share(&w, box->workspace.own_temporary, err) < 0)
        return -1;
    /* One that was installed in a folder of its own has its helpers there. */
    setenv("PATH", alloc_printf(JOB_PATH ":%s", dirname(alloc_string(plan->host.runtime))), 1);
    ADD(&w, plan->host.runtime);
    (runtime_of_program(plan->host.runtime) == RUNTIME_PODMAN ? wrap_in_podman
                                                              : wrap_in_apptainer)(&w, variables);
    VEC_EACH (word, &plan->arguments)
        VEC_PUSH(&w.words, *word);
    plan->arguments = w.words;
    return 0;
}
