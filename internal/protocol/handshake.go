// Package protocol turns an [abi.Program] into protobuf and back, and has the go-plugin
// handshake. Packages client and plugins, the two ends of the device protocol, share it.
package protocol

//go:generate go run -C gen . ../../.. abi/device.proto

import (
	"context"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// Handshake tells a plugin that a host started it. It is no authentication: that
// is the job of the socket's private folder.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  abi.ProtocolVersion,
	MagicCookieKey:   "TENON_PLUGIN",
	MagicCookieValue: "device",
}

const (
	// PluginName is the device's name in go-plugin's set.
	PluginName = "device"
	// OutOfMemory starts the message of an [abi.MemoryError], whose code is RESOURCE_EXHAUSTED.
	OutOfMemory = "memory: "
	// BeatInterval is how often a plugin raises its heartbeat.
	BeatInterval = 250 * time.Millisecond
)

// Plugins returns go-plugin's view of a device. The host passes a nil server.
func Plugins(server devicepb.DeviceServer) plugin.PluginSet {
	return plugin.PluginSet{PluginName: &grpcPlugin{server: server}}
}

type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	server devicepb.DeviceServer
}

func (p *grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	devicepb.RegisterDeviceServer(s, p.server)
	return nil
}

func (*grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return devicepb.NewDeviceClient(conn), nil
}
