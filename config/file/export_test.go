package file

var Starter = starter
