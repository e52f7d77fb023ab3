#include "serve/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

#include "util/fd.h"

namespace nanwatch {
namespace {

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

bool name_end(decltype(&::getsockname) ask, int connection, __be16& port, void* host,
              __u8& family) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  if (ask(connection, &address.any, &size) != 0) return false;
  family = address.any.sa_family;
  if (family == AF_INET) {
    port = address.v4.sin_port;
    std::memcpy(host, &address.v4.sin_addr, sizeof address.v4.sin_addr);
  } else {
    port = address.v6.sin6_port;
    std::memcpy(host, &address.v6.sin6_addr, sizeof address.v6.sin6_addr);
  }
  return true;
}

}  // namespace

// SO_PEERCRED is only for Unix sockets, so this looks the client's socket up: see sock_diag(7).
std::optional<uid_t> peer_user(int connection) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question,
              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
              .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U,
              .id = {.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  inet_diag_sockid& id = question.body.id;
  __u8& family = question.body.sdiag_family;
  if (!name_end(::getpeername, connection, id.idiag_sport, id.idiag_src, family) ||
      !name_end(::getsockname, connection, id.idiag_dport, id.idiag_dst, family))
    return std::nullopt;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
    return std::nullopt;
  // Failing a connection, the kernel offers a listener on that port. A closed socket reads as
  // root's.
  if (answer.body.id.idiag_dport != id.idiag_dport || answer.body.idiag_inode == 0)
    return std::nullopt;
  return answer.body.idiag_uid;
}

}  // namespace nanwatch
