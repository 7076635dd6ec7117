package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
)

// Identity is who a data directory is. Its file is
//
//	"linkraft node\n" | version byte | message | CRC-32C of all before it
type Identity struct {
	Node    string
	Cluster string // empty until the node founds or is contacted by one
	// Founders is the first entry of the log, on a node that founded its cluster.
	Founders []byte
	// Admitted is set once the node has applied a membership with itself in it.
	Admitted bool
}

func (id *Identity) fields(c *coder) {
	text(c, 1, &id.Node)
	text(c, 2, &id.Cluster)
	blob(c, 3, &id.Founders)
	flag(c, 4, &id.Admitted)
}

const (
	identityMagic   = "linkraft node\n"
	identityVersion = 1
)

// EncodeIdentity returns the content of the identity file.
func EncodeIdentity(id Identity) []byte {
	data := appendMessage(append([]byte(identityMagic), identityVersion), &id)
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// DecodeIdentity is the inverse of EncodeIdentity.
func DecodeIdentity(data []byte) (Identity, error) {
	end := len(data) - crc32.Size
	if end <= len(identityMagic) || !bytes.HasPrefix(data, []byte(identityMagic)) ||
		crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return Identity{}, fmt.Errorf("%w: the node's identity fails its checksum", ErrDamaged)
	}
	if data[len(identityMagic)] != identityVersion {
		return Identity{}, fmt.Errorf("the node's identity was %w", ErrTooNew)
	}
	return decodeAs[Identity]("identity", data[len(identityMagic)+1:end])
}

// MemberLabel is what stands in a member's address in Raft's configuration,
// where it is replicated together with the membership:
//
//	id "/" ("voter" | "replica") "/" name
//
// It says what the member is meant to be. Whether it votes yet is Raft's affair.
type MemberLabel struct {
	ID, Name string
	Replica  bool
}

func (l MemberLabel) String() string {
	if l.Replica {
		return l.ID + "/replica/" + l.Name
	}
	return l.ID + "/voter/" + l.Name
}

// ParseMemberLabel is the inverse of MemberLabel.String.
func ParseMemberLabel(s string) MemberLabel {
	id, rest, _ := strings.Cut(s, "/")
	kind, name, _ := strings.Cut(rest, "/")
	return MemberLabel{ID: id, Name: name, Replica: kind == "replica"}
}
