/* Sequenced-packet sockets with abstract names, which need no folder and leave nothing behind. */
#include "os/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

union handle_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static int open_named(const char *name, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length + 1 > sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path + (name[0] != '/'), name, length);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (channel < 0)
        return -1;
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    if (listening ? bind(channel, generic, size) == 0 && listen(channel, SOMAXCONN) == 0
                  : connect(channel, generic, size) == 0)
        return channel;
    close(channel);
    return -1;
}

int os_channel_listen(const char *name)
{
    return open_named(name, true);
}

int os_channel_connect(const char *name)
{
    return open_named(name, false);
}

/* An abstract name would not reach into a container, which has a network of its own. */
int os_channel_listen_at(const char *path, bool for_all_users)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path));
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (channel < 0 ||
        (fchmod(channel, 0600) == 0 &&
         bind(channel, (struct sockaddr *)&address, sizeof address) == 0 &&
         (!for_all_users || chmod(path, 0666) == 0) && listen(channel, SOMAXCONN) == 0))
        return channel;
    close(channel);
    return -1;
}

void os_channel_stop_sending(int channel)
{
    shutdown(channel, SHUT_WR);
}

int os_channel_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

bool os_channel_peer(int channel, struct os_peer *peer)
{
    struct ucred who;
    socklen_t size = sizeof who;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &who, &size) != 0)
        return false;
    *peer = (struct os_peer){(uint32_t)who.pid, who.uid == 0 || who.uid == geteuid()};
    return true;
}

bool os_channel_send(int channel, const struct buffer *message, int handle)
{
    if (message->failed || message->size > CHANNEL_MAX_MESSAGE)
        return false;
    struct iovec part = {message->bytes, message->size};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    union handle_space space;
    memset(&space, 0, sizeof space);
    if (handle >= 0) {
        packet.msg_control = &space;
        packet.msg_controllen = sizeof space;
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        space.header.cmsg_len = CMSG_LEN(sizeof handle);
        memcpy(CMSG_DATA(&space.header), &handle, sizeof handle);
    }
    return sendmsg(channel, &packet, MSG_NOSIGNAL) == (ssize_t)message->size;
}

bool os_channel_receive(int channel, struct buffer *message, int *handle, int timeout_ms)
{
    struct os_wait wait = {.handle = channel};
    os_wait_any(&wait, 1, timeout_ms);
    buffer_clear(message);
    struct iovec part = {buffer_extend(message, CHANNEL_MAX_MESSAGE), CHANNEL_MAX_MESSAGE};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    union handle_space space;
    memset(&space, 0, sizeof space);
    if (handle) {
        *handle = -1;
        packet.msg_control = &space;
        packet.msg_controllen = CMSG_LEN(sizeof *handle);
    }
    ssize_t got = part.iov_base ? recvmsg(channel, &packet, MSG_CMSG_CLOEXEC) : -1;
    message->size = (size_t)MAX(got, 0);
    if (handle && got >= 0 && packet.msg_controllen && space.header.cmsg_type == SCM_RIGHTS)
        memcpy(handle, CMSG_DATA(&space.header), sizeof *handle);
    return got > 0;
}

void os_wait_any(struct os_wait *waits, size_t count, int timeout_ms)
{
    struct pollfd few[16];
    struct pollfd *polled = count <= COUNT_OF(few) ? few : calloc(count, sizeof *polled);
    if (!polled)
        return;
    size_t used = 0; /* poll refuses a list that is longer than the limit on descriptors */
    for (size_t i = 0; i < count; i++) {
        if (waits[i].handle >= 0)
            polled[used++] = (struct pollfd){.fd = waits[i].handle, .events = POLLIN};
    }
    while (poll(polled, used, timeout_ms) < 0 && errno == EINTR)
        continue;
    for (size_t i = count; i--;)
        waits[i].ready = waits[i].handle >= 0 && polled[--used].revents;
    if (polled != few)
        free(polled);
}
