#include "checkpoint/formats/pickle.h"

#include <algorithm>

#include "checkpoint/formats/pickle_input.h"
#include "util/error.h"

namespace nanwatch {
namespace {

using Kind = PickleNode::Kind;

}  // namespace

class Pickle::Interpreter {
 public:
  Interpreter(Pickle& pickle, PickleInput& input) : pickle_(pickle), in_(input) {}

  PickleNode* run() {
    // Opcodes that make no object still cost time and stack.
    for (std::size_t steps = 0; steps < 4 * kMaxPickleObjects; ++steps) {
      const unsigned char opcode = in_.byte();
      if (opcode == '.') return pop();
      if (!push_value(opcode) && !push_spelled_value(opcode) && !build(opcode) && !manage(opcode)) {
        throw Error("corrupt pickle: unknown opcode 0x{:02X} at byte {}", opcode,
                    in_.position() - 1);
      }
    }
    throw too_large();
  }

 private:
  // The four groups of opcodes, named as in Python's pickletools. Each is false for another's.
  // clang-format off
  bool push_value(unsigned char opcode) {
    switch (opcode) {
      case 'N': push(Kind::kOther); break;                                  // NONE
      case 'G': push_skipped(8); break;                                     // BINFLOAT
      case 0x88: push_integer(1); break;                                    // NEWTRUE
      case 0x89: push_integer(0); break;                                    // NEWFALSE
      case 'K': push_integer(in_.byte()); break;                            // BININT1
      case 'M': push_integer(static_cast<int>(in_.number(2))); break;       // BININT2
      case 'J': push_long(4); break;                                        // BININT
      case 0x8A: push_long(in_.number(1)); break;                           // LONG1
      case 0x8B: push_long(in_.number(4)); break;                           // LONG4
      case 0x8C: case 'U': push_text(in_.number(1)); break;                 // SHORT_BINUNICODE
      case 'X': case 'T': push_text(in_.number(4)); break;                  // BINUNICODE
      case 0x8D: push_text(in_.number(8)); break;                           // BINUNICODE8
      case 'C': push_skipped(in_.number(1)); break;                         // SHORT_BINBYTES
      case 'B': push_skipped(in_.number(4)); break;                         // BINBYTES
      case 0x8E: case 0x96: push_skipped(in_.number(8)); break;             // BINBYTES8
      case ')': case ']': case 0x8F: push(Kind::kContainer); break;         // EMPTY_TUPLE, ...
      case '}': push(Kind::kContainer).keyed = true; break;                 // EMPTY_DICT
      case 0x82: case 0x83: push_skipped(opcode - 0x81); break;             // EXT1, EXT2
      case 0x84: push_skipped(4); break;                                    // EXT4
      case 0x97: push(Kind::kOther); break;                                 // NEXT_BUFFER
      default: return false;
    }
    return true;
  }

  // Protocol 0 writes every value as a line of text, and protocol 1 a bool or a large integer.
  bool push_spelled_value(unsigned char opcode) {
    switch (opcode) {
      case 'I': case 'L': push_decimal(); break;                            // INT, LONG
      case 'F': in_.line(); push(Kind::kOther); break;                      // FLOAT
      case 'V': push(Kind::kText).text = in_.line(); break;                 // UNICODE
      case 'S': push_quoted(); break;                                       // STRING
      case 'P': throw unloadable_protocol();                                // PERSID
      default: return false;
    }
    return true;
  }

  bool build(unsigned char opcode) {
    switch (opcode) {
      case 0x85: case 0x86: case 0x87: push_tuple(opcode - 0x84); break;    // TUPLE1 to TUPLE3
      case 't': case 'l': case 0x91: push_tuple(close_mark()); break;       // TUPLE, FROZENSET
      case 'd': push_dict(close_mark()); break;                             // DICT
      case 'a': extend(1, false); break;                                    // APPEND
      case 'e': case 0x90: extend(close_mark(), false); break;              // APPENDS, ADDITEMS
      case 's': extend(2, true); break;                                     // SETITEM
      case 'u': extend(close_mark(), true); break;                          // SETITEMS
      case 'c': push_global_from_lines(); break;                            // GLOBAL
      case 0x93: push_global_from_stack(); break;                           // STACK_GLOBAL
      case 'R': case 0x81: push_call(); break;                              // REDUCE, NEWOBJ
      case 0x92: pop(); push_call(); break;                                 // NEWOBJ_EX
      case 'i': push_named_instance(); break;                               // INST
      case 'o': push_instance(close_mark()); break;                         // OBJ
      case 'b': set_state(); break;                                         // BUILD
      case 'Q': push_persistent_id(); break;                                // BINPERSID
      default: return false;
    }
    return true;
  }

  bool manage(unsigned char opcode) {
    switch (opcode) {
      case 0x80: in_.skip(1); break;                                        // PROTO
      case 0x95: in_.skip(8); break;                                        // FRAME
      case '(': open_mark(); break;                                         // MARK
      case '0': discard(); break;                                           // POP
      case '1': take(close_mark()); break;                                  // POP_MARK
      case '2': stack_.push_back(top()); break;                             // DUP
      case 0x98: require(1); break;                                         // READONLY_BUFFER
      case 'p': remember(memo_index()); break;                              // PUT
      case 'g': recall(memo_index()); break;                                // GET
      case 'q': remember(in_.number(1)); break;                             // BINPUT
      case 'r': remember(in_.number(4)); break;                             // LONG_BINPUT
      case 0x94: remember(memo_.size()); break;                             // MEMOIZE
      case 'h': recall(in_.number(1)); break;                               // BINGET
      case 'j': recall(in_.number(4)); break;                               // LONG_BINGET
      default: return false;
    }
    return true;
  }
  // clang-format on

  static Error too_large() {
    return Error("the pickle is over the limit of {} objects", kMaxPickleObjects);
  }

  // It writes a storage's id as text, where torch.load insists on a tuple.
  static Error unloadable_protocol() {
    return Error("saved with pickle protocol 0, which torch.load cannot read");
  }

  PickleNode& push(Kind kind) {
    if (pickle_.nodes_.size() == kMaxPickleObjects) throw too_large();
    stack_.push_back(&pickle_.nodes_.emplace_back());
    stack_.back()->kind = kind;
    return *stack_.back();
  }

  void require(std::size_t count) const {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count) {
      throw Error("corrupt pickle: an operand is missing at byte {}", in_.position() - 1);
    }
  }

  PickleNode* top() {
    require(1);
    return stack_.back();
  }

  PickleNode* pop() {
    PickleNode* node = top();
    stack_.pop_back();
    return node;
  }

  std::vector<const PickleNode*> take(std::size_t count) {
    require(count);
    std::vector<const PickleNode*> taken(stack_.end() - static_cast<long>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return taken;
  }

  void open_mark() {
    if (marks_.size() == kMaxPickleDepth) throw pickle_too_deep();
    marks_.push_back(stack_.size());
  }

  // Returns the number of objects above the mark.
  std::size_t close_mark() {
    if (marks_.empty()) throw Error("corrupt pickle: a mark is missing");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void push_integer(std::int64_t value) { push(Kind::kInteger).integer = value; }
  void push_text(std::uint64_t length) { push(Kind::kText).text = in_.text(length); }

  void push_skipped(std::uint64_t length) {
    in_.skip(length);
    push(Kind::kOther);
  }

  void push_long(std::uint64_t length) {
    if (length > 8) return push_skipped(length);
    if (length == 0) return push_integer(0);
    const int unused = 64 - 8 * static_cast<int>(length);
    push_integer(static_cast<std::int64_t>(in_.number(static_cast<int>(length)) << unused) >>
                 unused);
  }

  void push_decimal() {
    const std::optional<std::int64_t> value = in_.decimal_line();
    if (value) return push_integer(*value);
    push(Kind::kOther);
  }

  void push_quoted() {
    const std::string quoted = in_.line();
    if (quoted.size() < 2) throw Error("corrupt pickle: a string has no quotes");
    push(Kind::kText).text = quoted.substr(1, quoted.size() - 2);
  }

  void push_dict(std::size_t count) {
    if (count % 2 != 0) throw Error("corrupt pickle: a key has no value");
    push_tuple(count);
    top()->keyed = true;
  }

  void push_instance(std::size_t class_and_arguments) {
    if (class_and_arguments == 0) throw Error("corrupt pickle: an object has no class");
    push_tuple(class_and_arguments - 1);
    push_call();
  }

  void push_named_instance() {
    push_tuple(close_mark());
    push_global_from_lines();
    std::iter_swap(stack_.end() - 2, stack_.end() - 1);
    push_call();
  }

  // Protocol 0 drops a mark this way too, after a tuple that contains itself.
  void discard() {
    if (!marks_.empty() && marks_.back() == stack_.size()) return marks_.pop_back();
    pop();
  }

  std::uint64_t memo_index() { return in_.decimal_line().value_or(-1); }

  void push_tuple(std::size_t count) {
    std::vector<const PickleNode*> items = take(count);
    push(Kind::kContainer).items = std::move(items);
  }

  void extend(std::size_t count, bool keyed) {
    const std::vector<const PickleNode*> items = take(count);
    PickleNode& target = *top();
    if ((target.kind != Kind::kContainer && target.kind != Kind::kCall) ||
        (keyed && count % 2 != 0) || (target.keyed != keyed && !target.items.empty())) {
      throw Error("corrupt pickle: misplaced items at byte {}", in_.position() - 1);
    }
    target.keyed = keyed;
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  void push_global_from_lines() {
    const std::string module = in_.line();
    push(Kind::kGlobal).text = (module + '.' + in_.line()).substr(0, kMaxPickleText);
  }

  void push_global_from_stack() {
    const std::vector<const PickleNode*> parts = take(2);
    push(Kind::kGlobal).text = (parts[0]->text + '.' + parts[1]->text).substr(0, kMaxPickleText);
  }

  void push_call() {
    const std::vector<const PickleNode*> parts = take(2);
    PickleNode& call = push(Kind::kCall);
    call.callee = parts[0];
    call.arguments = parts[1];
  }

  void set_state() {
    const PickleNode* state = pop();
    top()->state = state;
  }

  void push_persistent_id() {
    const PickleNode* id = pop();
    push(Kind::kPersistentId).arguments = id;
    pickle_.ids_.push_back(stack_.back());
  }

  void remember(std::uint64_t index) {
    // Picklers number from 0 or 1 upwards, so the table never outgrows the objects.
    if (index > pickle_.nodes_.size() + 256) throw Error("corrupt pickle: a wild memo index");
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = top();
  }

  void recall(std::uint64_t index) {
    if (index >= memo_.size() || memo_[index] == nullptr) {
      throw Error("corrupt pickle: a reference to nothing at byte {}", in_.position() - 1);
    }
    stack_.push_back(memo_[index]);
  }

  Pickle& pickle_;
  PickleInput& in_;
  std::vector<PickleNode*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<PickleNode*> memo_;
};

Pickle::Pickle(ByteSource& source, std::uint64_t offset) {
  PickleInput input(source, offset);
  root_ = Interpreter(*this, input).run();
  end_ = input.position();
}

}  // namespace nanwatch
