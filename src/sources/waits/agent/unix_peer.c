/* One request on a netlink socket, which is closed again at once. */
#include "sources/waits/agent/unix_peer.h"

#include "wire/syscall.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

uint64_t pk_unix_peer(uint64_t inode)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        .header = {.nlmsg_len = sizeof request,
                   .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                   .nlmsg_flags = NLM_F_REQUEST},
        .body = {.sdiag_family = AF_UNIX,
                 .udiag_ino = (uint32_t)inode,
                 .udiag_show = UDIAG_SHOW_PEER,
                 .udiag_cookie = {UINT32_MAX, UINT32_MAX}},
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct nlattr attribute;
        uint32_t peer;
    } answer = {0};
    /* A filter may judge a socket by its family, which pikes does not try beforehand. */
    long fd = pk_is_sandboxed() ? -1
                                : PK_SYSCALL(SYS_socket, AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC,
                                             NETLINK_SOCK_DIAG);
    if (fd < 0)
        return 0;
    if (PK_SYSCALL(SYS_sendto, fd, &request, sizeof request) > 0)
        PK_SYSCALL(SYS_recvfrom, fd, &answer, sizeof answer, MSG_DONTWAIT);
    PK_SYSCALL(SYS_close, fd);
    bool has_peer = answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                    answer.attribute.nla_type == UNIX_DIAG_PEER;
    return has_peer ? answer.peer : 0;
}
