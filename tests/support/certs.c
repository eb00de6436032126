#include "support/certs.h"

static struct certificate create(const char *const *options) {
    const char *folder = temp_folder();
    struct certificate made = {fmt("%s/certificate.pem", folder), fmt("%s/key.pem", folder)};
    process_output(
        list_join(LIST("openssl", "req", "-x509", "-days", "2", "-noenc", "-newkey", "ec", "-pkeyopt",
                       "ec_paramgen_curve:P-256", "-keyout", made.key, "-out", made.file),
                  options));
    return made;
}

struct certificate authority_new(void) {
    return create(LIST("-subj", fmt("/CN=test authority %08x", g_random_int())));
}

struct certificate certificate_new(struct certificate authority, const char *names) {
    return create(LIST("-subj", "/CN=test server", "-CA", authority.file, "-CAkey", authority.key, "-addext",
                       "basicConstraints=CA:FALSE", "-addext", fmt("subjectAltName=%s", names)));
}
