-- Asks for the seven-character codes in a file, in order, from a random one on.
local codes, at, head, tail

function init(args)
  codes = assert(io.open(args[1])):read("*a")
  at = 7 * (tonumber(args[2]) % (#codes / 7))
  head, tail = wrk.format("GET", "/CODE"):match("^(.-)CODE(.*)$")
end

function request()
  at = at % #codes + 7
  return head .. codes:sub(at - 6, at) .. tail
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("result %d %d %d %d\n", summary.requests,
    e.connect + e.read + e.write + e.status + e.timeout, summary.duration, latency:percentile(99)))
end
