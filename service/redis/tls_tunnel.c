#include "redis/tls_tunnel.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdbool.h>
#include <unistd.h>

struct tls_tunnel {
    struct bufferevent *plain, *secure;
    char *failure;
};

SSL_CTX *tls_tunnel_context_new(const char *ca_file) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (*ca_file ? SSL_CTX_load_verify_locations(context, ca_file, NULL)
                 : SSL_CTX_set_default_verify_paths(context))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

static void pass_on(struct bufferevent *from, void *context) {
    const struct tls_tunnel *tunnel = context;
    bufferevent_write_buffer(from == tunnel->plain ? tunnel->secure : tunnel->plain,
                             bufferevent_get_input(from));
}

static const char *describe_failure(struct bufferevent *secure) {
    long verification = SSL_get_verify_result(bufferevent_openssl_get_ssl(secure));
    if (verification != X509_V_OK)
        return X509_verify_cert_error_string(verification);
    for (unsigned long code; (code = bufferevent_get_openssl_error(secure));)
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_reason_error_string(code))
            return ERR_reason_error_string(code);
    return "the connection was refused or closed";
}

static void on_secure_event(struct bufferevent *secure, short events, void *context) {
    struct tls_tunnel *tunnel = context;
    if (events & BEV_EVENT_CONNECTED || tunnel->failure)
        return;
    tunnel->failure = g_strconcat("TLS: ", describe_failure(secure), NULL);
    shutdown(bufferevent_getfd(tunnel->plain), SHUT_RDWR);
}

static SSL *new_session(SSL_CTX *context, const char *host) {
    SSL *session = SSL_new(context);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (g_hostname_is_ip_address(host)
            ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host)
            : SSL_set1_host(session, host) && SSL_set_tlsext_host_name(session, host))
        return session;
    SSL_free(session);
    errno = EINVAL;
    return NULL;
}

struct tls_tunnel *tls_tunnel_new(SSL_CTX *context, struct loop *loop, int fd, const char *host) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0)
        return NULL;
    SSL *session = new_session(context, host);
    int outer = session ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    bool swapped = outer >= 0 && dup3(pair[0], fd, O_CLOEXEC) == fd;
    close(pair[0]);
    if (!swapped) {
        if (outer >= 0)
            close(outer);
        close(pair[1]);
        SSL_free(session);
        return NULL;
    }
    struct tls_tunnel *tunnel = g_new0(struct tls_tunnel, 1);
    tunnel->plain = bufferevent_socket_new(loop_base(loop), pair[1], BEV_OPT_CLOSE_ON_FREE);
    tunnel->secure = bufferevent_openssl_socket_new(loop_base(loop), outer, session,
                                                    BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(tunnel->plain, pass_on, NULL, NULL, tunnel);
    bufferevent_setcb(tunnel->secure, pass_on, NULL, on_secure_event, tunnel);
    bufferevent_enable(tunnel->plain, EV_READ);
    bufferevent_enable(tunnel->secure, EV_READ);
    return tunnel;
}

void tls_tunnel_free(struct tls_tunnel *tunnel) {
    bufferevent_free(tunnel->plain);
    bufferevent_free(tunnel->secure);
    g_free(tunnel->failure);
    g_free(tunnel);
}

const char *tls_tunnel_failure(const struct tls_tunnel *tunnel) {
    return tunnel->failure;
}
