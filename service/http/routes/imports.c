/* POST /imports: runs the importer on the request's body, on a thread of its own. */
#include "base/json_fields.h"
#include "base/text.h"
#include "base/util.h"
#include "http/common/direct_transport.h"
#include "http/common/writes.h"
#include "http/routes/routes.h"
#include "http/server/access.h"
#include "http/server/body_stream.h"
#include "import/importer.h"

#include <inttypes.h>
#include <string.h>

/* With one import at a time, these bound its memory. */
enum { MOST_ROWS = 500000, MOST_FINDINGS = 1000, MOST_SHOWN = 1000, MOST_MESSAGE_BYTES = 2000 };

struct import_job {
    struct request *request;
    struct body_stream *stream; /* NULL until the thread has started */
    pthread_t thread;
    struct import_options options;
    GHashTable *given; /* the rows of import_option_table that have had a value */
    GPtrArray *other_lists;
    struct import_report report;
    struct direct_transport direct;
    struct task task;

    /* The results. */
    cJSON *findings, *columns, *summary;
    cJSON *next_finding; /* NULL unless it has choices */
    size_t finding_count;
    char *cause; /* the first finding that is not a note */
    enum import_result result;
    bool wrote;
};

/* The text may be NULL, and may quote the file. */
static void add_text(cJSON *object, const char *name, const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, (gssize)strnlen(text, MOST_MESSAGE_BYTES)) : NULL;
    cJSON_AddItemToObject(object, name, valid ? cJSON_CreateString(valid) : cJSON_CreateNull());
}

static void add_parameter(cJSON *object, const char *name, const char *option) {
    g_autofree char *parameter = g_strdup(option);
    add_text(object, name, parameter ? g_strdelimit(parameter, "-", '_') : NULL);
}

static void add_column(struct import_report *report, const char *heading, const char *example,
                       const char *option) {
    struct import_job *job = CONTAINER_OF(report, struct import_job, report);
    cJSON *column = cJSON_CreateObject();
    add_text(column, "heading", heading);
    add_text(column, "example", example);
    add_parameter(column, "read_as", option);
    cJSON_AddItemToArray(job->columns, column);
}

static void add_choice(struct import_report *report, const char *column, const char *option,
                       const char *value) {
    struct import_job *job = CONTAINER_OF(report, struct import_job, report);
    if (!job->next_finding) {
        job->next_finding = cJSON_CreateObject();
        add_text(job->next_finding, "column", column);
        cJSON_AddArrayToObject(job->next_finding, "choices");
    }
    cJSON *choice = cJSON_CreateObject();
    add_parameter(choice, "parameter", option);
    add_text(choice, "value", value);
    cJSON_AddItemToArray(field_of(job->next_finding, "choices"), choice);
}

static void add_finding(struct import_report *report, enum finding finding, unsigned line,
                        const char *message) {
    static const char *const kinds[] = {
        [FINDING_NOTE] = "note", [FINDING_FAULT] = "fault", [FINDING_ERROR] = "error"};
    struct import_job *job = CONTAINER_OF(report, struct import_job, report);
    cJSON *item = job->next_finding ? g_steal_pointer(&job->next_finding) : cJSON_CreateObject();
    bool is_cause = finding != FINDING_NOTE && !job->cause;
    if (finding != FINDING_ERROR && !is_cause && job->finding_count++ >= MOST_FINDINGS) {
        cJSON_Delete(item);
        return;
    }
    g_autofree char *text = g_utf8_make_valid(message, (gssize)strnlen(message, MOST_MESSAGE_BYTES));
    if (is_cause)
        job->cause = line ? g_strdup_printf("line %u: %s", line, text) : g_strdup(text);
    cJSON_AddStringToObject(item, "kind", kinds[finding]);
    cJSON_AddItemToObject(item, "line", line ? cJSON_CreateNumber(line) : cJSON_CreateNull());
    cJSON_AddStringToObject(item, "message", text);
    cJSON_AddItemToArray(job->findings, item);
}

static const struct import_option *find_option(const char *param) {
    g_autofree char *flag = g_strdelimit(g_strdup(param), "_", '-');
    return strchr(param, '-') ? NULL : import_option_find(flag);
}

static void append_value(char ***values, const char *value) {
    size_t count = *values ? g_strv_length(*values) : 0;
    *values = g_renew(char *, *values, count + 2);
    (*values)[count] = g_strdup(value);
    (*values)[count + 1] = NULL;
}

/* The query parameters are the importer's flags, with underscores for dashes. */
static void take_option(struct request *request, const char *name, const char *value) {
    struct import_job *job = request->state;
    const struct import_option *option = find_option(name);
    if (!option) {
        if (strcmp(name, param_names[PARAM_LIST]) != 0)
            problem_reply(request, PROBLEM_BAD_PARAMETER, "This route has no query parameter \"%.64s\".",
                          name);
        return;
    }
    void *field = (char *)&job->options + option->offset;
    guint64 number = 0;
    if (option->type == G_OPTION_ARG_FILENAME_ARRAY)
        append_value(field, value);
    else if (!g_hash_table_add(job->given, (void *)option))
        problem_reply(request, PROBLEM_BAD_PARAMETER, "The query parameter \"%s\" is repeated.", name);
    else if (option->type == G_OPTION_ARG_FILENAME)
        *(const char **)field = value;
    else if (option->type == G_OPTION_ARG_INT &&
             g_ascii_string_to_unsigned(value, 10, 0, MOST_SHOWN, &number, NULL))
        *(int *)field = (int)number;
    else if (option->type == G_OPTION_ARG_INT)
        problem_reply(request, PROBLEM_BAD_PARAMETER, "\"%s\" must be a whole number from 0 to %d.", name,
                      MOST_SHOWN);
    else if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
        *(gboolean *)field = strcmp(value, "true") == 0;
    else
        problem_reply(request, PROBLEM_BAD_PARAMETER, "\"%s\" must be true or false.", name);
}

static bool read_options(struct import_job *job) {
    struct request *request = job->request;
    if (!params_each(request, take_option))
        return false;
    if (!import_options_parse(&job->options, &job->report) ||
        !import_options_set_list(&job->options, request->list, &job->report))
        return problem_reply(request, PROBLEM_BAD_PARAMETER, "%s.", job->cause);
    const struct price_lists *lists = request->policy->lists;
    for (size_t i = 1; i < lists->count && !request->params[PARAM_LIST]; i++)
        if (access_covers(request, lists->items[i].name))
            g_ptr_array_add(job->other_lists, (void *)lists->items[i].name);
    g_ptr_array_add(job->other_lists, NULL);
    return true;
}

/* Every answer has the summary and the findings: as its body, or as further members of the problem. */
static void reply(struct task *task) {
    static const enum problem problems[] = {[IMPORT_REFUSED] = PROBLEM_BAD_FILE,
                                            [IMPORT_GUARDED] = PROBLEM_IMPORT_GUARDED,
                                            [IMPORT_CONFLICT] = PROBLEM_PRECONDITION_FAILED};
    struct import_job *job = CONTAINER_OF(task, struct import_job, task);
    struct request *request = job->request;
    if (job->columns)
        cJSON_AddItemToObject(job->summary, "columns", g_steal_pointer(&job->columns));
    cJSON_AddItemToObject(job->summary, "findings", g_steal_pointer(&job->findings));
    cJSON_AddNumberToObject(job->summary, "findings_left_out",
                            (double)(MAX(job->finding_count, MOST_FINDINGS) - MOST_FINDINGS));
    g_autofree char *json = cJSON_PrintUnformatted(job->summary);
    g_autofree char *members = g_strndup(json + 1, strlen(json) - 2);
    if (job->result == IMPORT_OK)
        request_reply_json(request, 200, g_string_new(json));
    else if (job->wrote)
        problem_reply_with(
            request, PROBLEM_IMPORT_INCOMPLETE,
            "Some prices may have been written. Send the file again with this `batch` to finish, or "
            "revert the batch.",
            members);
    else if (job->result != IMPORT_FAILED)
        problem_reply_with(request, problems[job->result], job->cause ? job->cause : "See the findings.",
                           members);
    else if (job->direct.failure == WRITE_PENDING)
        problem_reply(request, PROBLEM_NOT_READY, "This instance is stopping. Nothing changed; try again.");
    else if (!job->direct.met_older || !refuse_during_upgrade(request, "named sales or scheduled prices"))
        reply_write_failure(request, job->direct.failure);
}

static void check_and_write(struct import_job *job, struct import *import) {
    struct import_transport transport = direct_transport(&job->direct);
    const char *named = job->options.batch;
    g_autofree char *batch = NULL;
    import->other_lists = (const char *const *)job->other_lists->pdata;
    job->result = import_check(import, &transport);
    if (job->result == IMPORT_OK && import->needs_new_format && !direct_takes_new_format(&job->direct))
        job->result = import->result = IMPORT_FAILED;
    if (job->result == IMPORT_OK && !job->options.dry_run) {
        batch = named ? g_strdup(named) : import_new_batch_name(import);
        job->result = import_write(import, batch, &transport);
        job->wrote = import->wrote || job->direct.failure == WRITE_UNKNOWN;
    }
    job->summary = import_summary(import, named || job->wrote ? batch : NULL);
}

static void *run(void *context) {
    struct import_job *job = context;
    struct import import;
    bool readable =
        import_read(&import, &job->options, body_stream_file(job->stream), "the file", &job->report);
    bool complete = body_stream_finish(job->stream);
    if (complete && readable)
        check_and_write(job, &import);
    else
        job->summary = import_summary(&import, NULL);
    import_clear(&import);
    atomic_store(api_of(job->request)->importing, false);
    if (complete)
        loop_post(job->request->worker->loop, &job->task, reply);
    return NULL;
}

/* The thread has ended, or is about to because its upload was broken off. */
static void job_free(void *state) {
    g_autofree struct import_job *job = state;
    if (job->stream) {
        body_stream_close(job->stream);
        pthread_join(job->thread, NULL);
        body_stream_free(job->stream);
    }
    for (const struct import_option *option = import_option_table; option->name; option++)
        if (option->type == G_OPTION_ARG_FILENAME_ARRAY)
            g_strfreev(G_STRUCT_MEMBER(char **, &job->options, option->offset));
    import_options_clear(&job->options);
    g_hash_table_unref(job->given);
    g_ptr_array_unref(job->other_lists);
    cJSON_Delete(job->findings);
    cJSON_Delete(job->columns);
    cJSON_Delete(job->next_finding);
    cJSON_Delete(job->summary);
    g_free(job->cause);
}

void handle_import(struct request *request) {
    struct import_job *job = request_keep(request, g_new(struct import_job, 1), job_free);
    *job = (struct import_job){.request = request,
                               .options = IMPORT_DEFAULTS,
                               .given = g_hash_table_new(NULL, NULL),
                               .other_lists = g_ptr_array_new(),
                               .report = {.add = add_finding},
                               .direct = {.request = request},
                               .findings = cJSON_CreateArray(),
                               .result = IMPORT_REFUSED};
    job->options.most_rows = MOST_ROWS;
    if (refuse_conditions(request) || !read_options(job))
        return;
    if (job->options.dry_run) {
        job->columns = cJSON_CreateArray();
        job->report.add_column = add_column;
        job->report.add_choice = add_choice;
    }
    atomic_bool *importing = api_of(request)->importing;
    if (atomic_exchange(importing, true)) {
        problem_reply(request, PROBLEM_OVERLOADED, "This instance is running another import; try again.");
    } else if (!body_stream_start(request)) {
        *importing = false;
        problem_reply(request, PROBLEM_OVERLOADED, "Too many connections are open; try again.");
    } else {
        job->stream = request->stream;
        job->thread = thread_start("import", run, job);
    }
}
