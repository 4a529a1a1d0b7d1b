# What it returns is the result, and what it prints is the log.
def execute(params, context)
  puts "Running in #{context["projectPath"]}"
  { greeting: "Hello, #{params["name"]}!" }
end
