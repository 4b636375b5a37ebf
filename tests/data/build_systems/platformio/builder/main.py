from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
env.Tool("gcc")
env.Tool("g++")
env.Default(env.BuildProgram())
