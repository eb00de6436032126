#include "http/common/admission.h"

#include "base/util.h"
#include "http/common/reads.h"

static void handle(struct request *request) {
    if (access_check(request))
        request->route->handle(request);
}

static void refuse(struct request *request) {
    problem_reply(request, PROBLEM_UNAVAILABLE,
                  "This instance has lost touch with MySQL, and cannot be sure of the list. Nothing changed; "
                  "try again.");
}

static void on_checked(struct list_check *check, enum list_check_result result) {
    struct request *request = CONTAINER_OF(check, struct request, list_check);
    policy_update(request);
    request->lists_unknown =
        result == LISTS_UNKNOWN && check->hurries && access_allows_unknown_lists(request);
    request->memory_is_current = result == LISTS_AND_MEMORY_CURRENT;
    if (result == LISTS_CURRENT || request->memory_is_current || request->lists_unknown)
        handle(request);
    else
        refuse(request);
}

/* A write is decided by the lists as they are at its commit. So it depends on them here only if it would be
 * refused for naming none. */
static bool depends_on_lists(const struct request *request) {
    const struct route *route = request->route;
    if (route->access < ACCESS_WRITE)
        return route->scope != SCOPE_NO_LIST;
    return request->list_name && route->scope != SCOPE_PATH_LIST &&
           !price_lists_find(request->policy->lists, request->list_name);
}

void admit(struct request *request) {
    const struct api *api = api_of(request);
    if (coherence_view(api->coherence, request->started_at_us / 1000).leased || !depends_on_lists(request)) {
        handle(request);
    } else if (request->route->streams_body) { /* It cannot be parked before its body. */
        refuse(request);
    } else {
        request->list_check =
            (struct list_check){.name = request->list_name,
                                .hurries = read_takes_stale(request) && access_allows_unknown_lists(request),
                                .done = on_checked};
        request_park(request);
        list_checker_submit(api->list_checker, &request->list_check);
    }
}
