#include "support/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHOWN_BYTES = 6000, COMMAND_PATIENCE_MS = 120000 };

static void show_end(const struct process *process, const char *path) {
    g_autofree char *text = NULL;
    gsize size = 0;
    if (g_file_get_contents(path, &text, &size, NULL) && size > 0)
        fprintf(stderr, "---- output of %s\n%s\n", process->name,
                text + (size > SHOWN_BYTES ? size - SHOWN_BYTES : 0));
}

static void release_process(void *thing) {
    struct process *process = thing;
    process_signal(process, SIGKILL);
    if (scope_failed())
        show_end(process, process->err_path);
}

struct process *process_new(const char *name) {
    struct process *process = scope_alloc(sizeof *process);
    const char *folder = temp_folder();
    process->name = fmt("%s", name);
    process->out_path = fmt("%s/out", folder);
    process->err_path = fmt("%s/err", folder);
    return scope_own(process, release_process);
}

static char **child_environment(const char *const *changes) {
    char **environment = g_get_environ();
    g_auto(GStrv) inherited = g_listenv();
    for (char **name = inherited; *name; name++)
        if (g_str_has_prefix(*name, "PRICED_"))
            environment = g_environ_unsetenv(environment, *name);
    for (; changes && *changes; changes++) {
        g_auto(GStrv) pair = g_strsplit(*changes, "=", 2);
        environment = pair[1] ? g_environ_setenv(environment, pair[0], pair[1], true)
                              : g_environ_unsetenv(environment, pair[0]);
    }
    return environment;
}

static void prepare_child(void *unused) {
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Ignored signals are inherited, and would hide a program that forgets to handle them.
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
}

void process_launch(struct process *process, const char *const *argv, const char *const *environment,
                    const char *input) {
    expect(!process_running(process));
    int in = open(input ? temp_file("in", input) : "/dev/null", O_RDONLY | O_CLOEXEC);
    int out = open(process->out_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int err = open(process->err_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    char **variables = scope_own(child_environment(environment), (GDestroyNotify)g_strfreev);
    GError *error = NULL;
    g_spawn_async_with_fds(NULL, (char **)argv, variables, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                           prepare_child, NULL, &process->pid, in, out, err, &error);
    close(in);
    close(out);
    close(err);
    if (error)
        test_fail("%s", error->message);
}

struct process *process_start(const char *const *argv, const char *const *environment, const char *input) {
    struct process *process = process_new(argv[0]);
    process_launch(process, argv, environment, input);
    return process;
}

static void await_change(struct process *process, int options) {
    int status = 0;
    if (!process->pid || waitpid(process->pid, &status, options) <= 0 || WIFSTOPPED(status))
        return;
    process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    process->pid = 0;
}

bool process_running(struct process *process) {
    await_change(process, WNOHANG);
    return process->pid != 0;
}

static bool is_stopped(const struct process *process) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", process->pid);
    g_autofree char *status = NULL;
    return g_file_get_contents(path, &status, NULL, NULL) && strstr(status, "State:\tT");
}

void process_signal(struct process *process, int signal) {
    if (!process_running(process) || (signal == SIGSTOP && is_stopped(process)))
        return;
    kill(process->pid, signal);
    if (signal == SIGSTOP || signal == SIGKILL)
        await_change(process, signal == SIGSTOP ? WUNTRACED : 0);
}

struct outcome process_finish(struct process *process) {
    eventually_within(COMMAND_PATIENCE_MS, !process_running(process));
    struct outcome outcome = {process->status, file_text(process->out_path), file_text(process->err_path)};
    const char *report = strstr(outcome.err, "Sanitizer");
    report = report ? report : strstr(outcome.err, "runtime error:");
    if (report)
        test_fail("a sanitizer reported on %s: %.6000s", process->name, report);
    return outcome;
}

struct outcome process_run(const char *const *argv, const char *const *environment, const char *input) {
    return process_finish(process_start(argv, environment, input));
}

const char *process_output(const char *const *argv) {
    struct outcome outcome = process_run(argv, NULL, NULL);
    if (outcome.status != 0)
        test_fail("%s exited with %d: %s", argv[0], outcome.status, outcome.out);
    return outcome.out;
}

const char *priced_binary(void) {
    const char *chosen = getenv("PRICED_TEST_BINARY");
    return chosen ? chosen : TEST_BUILD_FOLDER "/priced";
}

struct outcome priced_run(const char *const *arguments, const char *const *environment, const char *input) {
    return process_run(list_join(LIST(priced_binary()), arguments), environment, input);
}

const char *const *list_join(const char *const *first, const char *const *second) {
    GPtrArray *all = g_ptr_array_new();
    for (; first && *first; first++)
        g_ptr_array_add(all, g_strdup(*first));
    for (; second && *second; second++)
        g_ptr_array_add(all, g_strdup(*second));
    g_ptr_array_add(all, NULL);
    return scope_own(g_ptr_array_free(all, false), (GDestroyNotify)g_strfreev);
}

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int bind_free_port(int *port) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    expect(bind(fd, (struct sockaddr *)&address, size) == 0);
    expect(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

// The socket stays bound without listening, which keeps the kernel from handing the port to anyone else.
int port_reserve(void) {
    int port = 0;
    int fd = scope_own_fd(bind_free_port(&port));
    expect(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    return port;
}

int port_listen(int *port) {
    int fd = bind_free_port(port);
    expect(listen(fd, SOMAXCONN) == 0);
    return fd;
}

int port_connect(int port) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = loopback(port);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

bool port_open(int port) {
    int fd = port_connect(port);
    return fd >= 0 && close(fd) == 0;
}
