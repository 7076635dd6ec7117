package codec

// Level is the highest format level that this build supports.
const Level = 1
