#include "http/common/admission.h"

void admit(struct request *request) {
    if (access_check(request))
        request->route->handle(request);
}
