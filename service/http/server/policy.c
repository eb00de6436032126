#include "http/server/policy.h"

void policy_release(struct policy *policy) {
    if (!policy || --policy->users > 0)
        return;
    snapshot_unref(policy->lists);
    snapshot_unref(policy->tokens);
    g_free(policy);
}

bool policy_update(struct request *request) {
    struct server_context *server = request->worker->server;
    struct policy **latest = request->worker->policy;
    if (!*latest || (*latest)->lists != server->lists->current ||
        (*latest)->tokens != server->tokens.current) {
        policy_release(*latest);
        *latest = g_new(struct policy, 1);
        **latest = (struct policy){snapshot_get(server->lists), snapshot_get(&server->tokens), 1};
    }
    if (request->policy == *latest)
        return false;
    policy_release(request->policy);
    request->policy = *latest;
    request->policy->users++;
    request->caller = NULL;
    request->list = NULL;
    return true;
}
