#include "bench/command.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "bench/load.h"

struct timed command_run(const struct instance *priced, const char *const *arguments) {
    const char *peak = temp_file("peak", "");
    const char *const *argv = list_join(LIST("time", "-f", "%M", "-o", peak, priced_binary()), arguments);
    double began = seconds_now();
    struct process *process = process_start(argv, instance_client(priced), NULL);
    siginfo_t ended;
    expect(waitid(P_PID, (id_t)process->pid, &ended, WEXITED | WNOWAIT) == 0);
    double seconds = seconds_now() - began;
    struct outcome outcome = process_finish(process);
    if (outcome.status != 0)
        test_fail("priced %s exited with %d: %.2000s", arguments[0], outcome.status, outcome.err);
    return (struct timed){seconds, strtod(file_text(peak), NULL) / 1024, outcome.out};
}

const char *command_price_file(int first, int count, int generation) {
    g_autoptr(GString) text = g_string_new("sku,name,price\n");
    for (int n = first; n < first + count; n++)
        g_string_append_printf(text, "%d,\"Jacket, model %d\",%d.00\n", n, n, catalogue_price(n, generation));
    return temp_file("prices.csv", text->str);
}
