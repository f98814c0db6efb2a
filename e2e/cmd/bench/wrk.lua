-- Arguments: a file of requests, how many of them to skip, and "strict" to look at every status.
-- Without "strict" wrk parses no headers for Lua, which would cost more where there are more headers.
local requests, count, position = {}, 0, 0
local threads = {}
unexpected = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for text in assert(io.open(args[1], "rb")):read("*a"):gmatch("%Z+") do
    count = count + 1
    requests[count] = text
  end
  position = tonumber(args[2]) % count
  if args[3] == "strict" then
    response = function(status)
      if status ~= 200 and status ~= 429 then unexpected = unexpected + 1 end
    end
  end
end

function request()
  position = position % count + 1
  return requests[position]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout + threads[1]:get("unexpected")
  local elapsedNs, p99Ns = summary.duration * 1000, latency:percentile(99) * 1000
  io.write(string.format("tally %d %d %d %.0f %.0f\n", summary.requests, errors.status, failed, elapsedNs, p99Ns))
end
