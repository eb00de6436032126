// Child processes and loopback ports. A child is killed when the test ends, or when the thread that started
// it dies; the end of its output is shown if the test failed.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "support/test.h"

struct process {
    const char *name;
    pid_t pid;  // 0 once it has been seen to exit
    int status; // then: its exit code, or 128 + the signal
    const char *out_path, *err_path;
};

// A finished command.
struct outcome {
    int status;
    const char *out, *err;
};

// Each of `environment` is "NAME=value", or "NAME" to unset it. No PRICED_ variable is inherited.
// `input` is the text of standard input, or NULL.
struct process *process_start(const char *const *argv, const char *const *environment, const char *input);
// The same in two steps. A process that has exited may be launched again, and appends to its output.
struct process *process_new(const char *name);
void process_launch(struct process *process, const char *const *argv, const char *const *environment,
                    const char *input);

bool process_running(struct process *process);
// After SIGSTOP it returns once every thread has stopped, and after SIGKILL once the process is gone.
void process_signal(struct process *process, int signal);
// Waits for the exit, two minutes at most. A sanitizer's report fails the test.
struct outcome process_finish(struct process *process);
struct outcome process_run(const char *const *argv, const char *const *environment, const char *input);
// Runs a command that must succeed, and returns its standard output.
const char *process_output(const char *const *argv);

// Runs `priced ARGUMENTS...`, such as priced_run(LIST("get", "42"), instance_client(a), NULL).
struct outcome priced_run(const char *const *arguments, const char *const *environment, const char *input);
const char *priced_binary(void); // of this build, unless PRICED_TEST_BINARY names another

const char *const *list_join(const char *const *first, const char *const *second);

// A loopback port that nothing else is given until the test ends. Connections to it are refused until a
// server binds it with SO_REUSEADDR, as servers do.
int port_reserve(void);
int port_listen(int *port); // a listening socket on a free port; the caller closes it
int port_connect(int port); // a socket that the caller closes, or -1
bool port_open(int port);
